// Kernels that pick elements at positions held in a tensor. They check every index.
#pragma once

#include <wick/kernels/copy.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

template <class Index>
bool run_embedding(const Task& task) {
  const i64 rows = task.shape(0)[0];
  const i64 bytes = task.shape(0)[1] * element_size(task.type(0));
  const i64 count = task.shape(1).numel();
  for (i64 at = 0; at < count; ++at) {
    const i64 index = read<Index>(task.data[1], at);
    if (index < 0 || index >= rows) return task.fail("index ", index, " is out of range for ", rows, " rows");
    copy_bytes(task.input<char>(0) + index * bytes, task.output<char>() + at * bytes, bytes);
  }
  return true;
}

inline Run prepare_embedding(const Task& task) {
  return task.type(1).dtype == DType::i32 ? run_embedding<std::int32_t> : run_embedding<i64>;
}

constexpr Kernel embedding() { return {prepare_embedding}; }

}  // namespace wick::detail::kernels
