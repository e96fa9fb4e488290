// Writing the slots of a module or an instance as a safetensors file.
#pragma once

#include <wick/core/member_kind.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/io/write.hpp>

namespace wick::detail::io {

class WeightsWriter {
 public:
  /// The elements of a parameter or a buffer must last until `write`. A state is in no checkpoint.
  void add(const std::string& path, MemberKind kind, const View& value) {
    if (kind == MemberKind::state) return;
    if (path == "__metadata__" || !names_.insert(path, path)) problems_.write("\n  the name ", path, " is taken");
    else if (kind == MemberKind::attribute)
      numbers_.push_back({names_[path], Number::read(value.data(), value.dtype())});
    else tensors_.push_back({names_[path], value});
  }

  /// Makes `write` throw, with this among its reasons.
  void refuse(std::string_view path, std::string_view cause) { problems_.write("\n  ", path, " ", cause); }

  void write(const FilePath& path) {
    if (!problems_.empty()) raise("save_weights: nothing was written to \"", path.text, "\":", problems_);
    // The format has no padding, so only the widest elements first leaves every tensor aligned.
    ranges::sort(tensors_, [](const safetensors::NamedView& a, const safetensors::NamedView& b) {
      const std::size_t width = size_of(a.view.dtype());
      return width != size_of(b.view.dtype()) ? width > size_of(b.view.dtype()) : a.name < b.name;
    });
    const std::string header = safetensors::header_for(tensors_, numbers_);
    List<std::string_view> parts{header};
    for (const auto& [name, view] : tensors_) parts.push_back(bytes_of(view));
    write_file(path, parts);
  }

 private:
  NameMap<std::string> names_;
  List<safetensors::NamedView> tensors_;
  List<safetensors::NamedNumber> numbers_;
  Text problems_;
};

}  // namespace wick::detail::io
