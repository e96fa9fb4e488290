// Writing the slots of a module or an instance as a safetensors file.
#pragma once

#include <wick/core/json_string.hpp>
#include <wick/core/member_kind.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/platform/write_file.hpp>

namespace wick::detail::io {

WICK_LAZY class WeightsWriter {
 public:
  WeightsWriter() { json_ << R"({"__metadata__":{"format":"pt")"; }  // transformers refuses a file without it.

  /// The elements of a parameter or a buffer must last until `write`. A state is in no checkpoint.
  void add(std::string_view path, MemberKind kind, const View& value) {
    if (kind == MemberKind::state) return;
    if (path == "__metadata__" || !slots_.insert(path, {kind, value})) {
      problems_ << "\n  the name " << path << " is taken";
    } else if (kind == MemberKind::attribute) {
      write_name(joined(safetensors::number_mark, path))
          << ":\"" << safetensors::text_of(Number::read(value.data(), value.dtype())) << '"';
    }
  }

  /// Makes `write` throw, with this among its reasons.
  void refuse(std::string_view path, std::string_view cause) { problems_ << "\n  " << path << ' ' << cause; }

  void write(const FilePath& path) {
    if (!problems_.empty()) raise("save_weights: nothing was written to \"", path.text, "\":", problems_);
    json_ << '}';
    List<std::string_view> parts(2);
    // The format has no padding, so only the widest elements first leaves every tensor aligned.
    for (std::size_t offset = 0, width = 8; width > 0; width /= 2) {
      for (const auto& [name, slot] : slots_) {
        const DType dtype = slot.value.dtype();
        if (slot.kind == MemberKind::attribute || size_of(dtype) != width) continue;
        write_name(name) << R"(:{"dtype":")" << safetensors::dtype_names[static_cast<int>(dtype)] << R"(","shape":)"
                         << slot.value.shape() << R"(,"data_offsets":[)" << offset << ',';
        offset += parts.push_back(bytes_of(slot.value)).size();
        json_ << offset << "]}";
      }
    }
    for (json_ << '}'; json_.size() % 8 != 0;) json_ << ' ';
    const std::uint64_t length = json_.size();
    parts[0] = {reinterpret_cast<const char*>(&length), sizeof length};
    parts[1] = json_.view();
    raise_if_failed(try_write_file(path, parts));
  }

 private:
  struct Entry {
    MemberKind kind = MemberKind::parameter;
    View value{};
  };

  Text& write_name(std::string_view name) {
    if (!is_utf8(name)) raise("a tensor's name must be UTF-8: ", write_json_string(json_.clear(), name));
    return write_json_string(json_ << ',', name);
  }

  NameMap<Entry> slots_;
  Text json_;
  Text problems_;
};

}  // namespace wick::detail::io
