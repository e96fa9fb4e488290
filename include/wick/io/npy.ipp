// The definitions of npy.hpp.
#pragma once

#include <wick/io/npy.hpp>
#include <wick/io/npy_header.hpp>
#include <wick/platform/write_file.hpp>

WICK_BEGIN_COMPACT
namespace wick {

WICK_DECL Tensor load_npy(const detail::FilePath& path) {
  namespace io = detail::io;
  const detail::Ref<io::Source> source{new io::Source{path.text}};
  if (const io::Format format = io::format_of(*source); format != io::Format::npy)
    io::refuse(*source, format, "a NumPy .npy file");
  io::StoredTensor stored;
  io::npy::read_header(source, stored);
  return io::read_tensor(stored, "the array");
}

WICK_LAZY_DECL void save_npy(const detail::FilePath& path, const Tensor& tensor) {
  const View view = tensor.view();
  if (view.dtype() == DType::bf16) detail::raise("save_npy: NumPy has no bf16; save tensor.to(DType::f32) instead");
  detail::raise_if_failed(
      try_write_file(path, {detail::io::npy::header_for(view.dtype(), view.shape()), detail::io::bytes_of(view)}));
}

}  // namespace wick
WICK_END_COMPACT
