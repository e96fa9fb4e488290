// The definitions of npy.hpp.
#pragma once

#include <wick/io/npy.hpp>
#include <wick/io/npy_header.hpp>
#include <wick/io/write.hpp>

namespace wick {

WICK_DECL Tensor load_npy(const detail::FilePath& path) {
  namespace io = detail::io;
  const detail::Ref<io::Source> source{new io::Source{path}};
  if (const io::Format format = io::format_of(*source); format != io::Format::npy)
    io::refuse(*source, format, "a NumPy .npy file");
  return io::read_tensor(io::npy::read_header(source), "the array");
}

WICK_DECL void save_npy(const detail::FilePath& path, const Tensor& tensor) {
  const View view = tensor.view();
  if (view.dtype() == DType::bf16) detail::raise("save_npy: NumPy has no bf16; save tensor.to(DType::f32) instead");
  detail::io::write_file(path, {detail::io::npy::header_for(view.dtype(), view.shape()), detail::io::bytes_of(view)});
}

}  // namespace wick
