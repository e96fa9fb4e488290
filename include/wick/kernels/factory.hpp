// Kernels that make a tensor from attributes alone, and those that move between tensors and sizes.
#pragma once

#include <wick/kernels/copy.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

WICK_SMALL inline bool run_full(const Task& task) {
  const Type& result = task.output_type();
  fill(element_attribute(task, 1).bytes, element_size(result), task.output<void>(), result.shape.numel());
  return true;
}

inline bool run_arange(const Task& task) {
  const i64 count = task.attributes[0];
  for (i64 at = 0; at < count; ++at) write(task.output<void>(), at, at);
  return true;
}

inline bool run_size(const Task& task) {
  write(task.output<void>(), 0, task.shape(0).sizes[task.attributes[0]]);
  return true;
}

inline bool run_to_size(const Task& task) {
  const i64 value = read<i64>(task.data[0], 0);
  const i64 bound = task.attributes[0];
  if (value < 0 || value > bound) return task.fail("size ", value, " is outside its bounds, 0 to ", bound);
  write(task.output<void>(), 0, value);
  return true;
}

inline bool run_expect(const Task& task) {
  const DType dtype = task.type(0).dtype;
  const i64 expected = task.attributes[0];
  const i64 bits = dtype == DType::boolean ? read<std::uint8_t>(task.data[0], 0) != 0 : read<i64>(task.data[0], 0);
  if (bits == expected) return true;
  if (dtype == DType::f64)
    return task.fail("was fixed at ", task.real(0), " when traced, and is ", std::bit_cast<double>(bits));
  if (dtype == DType::i64) return task.fail("was fixed at ", expected, " when traced, and is ", bits);
  return task.fail("was fixed at ", expected != 0, " when traced, and is ", bits != 0);
}

inline bool run_check(const Task& task) { return read<bool>(task.data[0], 0) || task.fail("this does not hold"); }

constexpr Kernel check() { return unplanned<run_check>(); }
constexpr Kernel expect() { return unplanned<run_expect>(); }
constexpr Kernel full() { return unplanned<run_full>(); }
constexpr Kernel arange() { return unplanned<run_arange>(); }
constexpr Kernel size() { return unplanned<run_size>(); }
constexpr Kernel to_size() { return unplanned<run_to_size>(); }

}  // namespace wick::detail::kernels
