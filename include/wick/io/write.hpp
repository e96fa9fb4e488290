// Writing tensors to a file.
#pragma once

#include <wick/core/error.hpp>
#include <wick/core/view.hpp>
#include <wick/platform/write_file.hpp>

namespace wick::detail::io {

inline std::string_view bytes_of(const View& view) {
  return {static_cast<const char*>(view.data()), Type{view.dtype(), view.shape()}.bytes()};
}

inline void write_file(const FilePath& path, const List<std::string_view>& parts) {
  raise_if_failed(try_write_file(path, parts));
}

}  // namespace wick::detail::io
