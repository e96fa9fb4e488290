// Writing the slots of a module or an instance as a safetensors file.
#pragma once

#include <algorithm>
#include <bit>
#include <set>
#include <string>
#include <vector>

#include <wick/core/member_kind.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/io/write.hpp>

namespace wick::detail::io {

class WeightsWriter {
 public:
  /// The elements of a parameter or a buffer must last until `write`. A state is in no checkpoint.
  void add(const std::string& path, MemberKind kind, const View& value) {
    if (kind == MemberKind::state) return;
    const auto [name, is_new] = names_.insert(path);
    if (!is_new) problems_.write("\n  the name ", path, " is taken");
    else if (kind == MemberKind::attribute) numbers_.push_back({*name, Number::read(value.data(), value.dtype())});
    else tensors_.push_back({*name, value});
  }

  /// Makes `write` throw, with this among its reasons.
  void refuse(std::string_view path, std::string_view cause) { problems_.write("\n  ", path, " ", cause); }

  void write(const FilePath& path) {
    if (std::endian::native != std::endian::little) raise("save_weights: this needs a little-endian machine");
    if (!problems_.empty()) raise("save_weights: nothing was written to \"", path.text, "\":", problems_);
    // The format has no padding, so only the widest elements first leaves every tensor aligned.
    std::sort(tensors_.begin(), tensors_.end(), [](const auto& a, const auto& b) {
      return std::pair{size_of(b.view.dtype()), a.name} < std::pair{size_of(a.view.dtype()), b.name};
    });
    const std::string header = safetensors::header_for(tensors_, numbers_);
    std::vector<std::string_view> parts{header};
    for (const auto& [name, view] : tensors_) parts.push_back(bytes_of(view));
    write_file(path, parts);
  }

 private:
  std::set<std::string> names_{"__metadata__"};
  std::vector<safetensors::NamedView> tensors_;
  std::vector<safetensors::NamedNumber> numbers_;
  Text problems_;
};

}  // namespace wick::detail::io
