// The end of a fused layer. A vector routine adds the residual and clamps while its sums are in registers, and the
// kernel applies the activation to each block of the result while that is in the cache.
#pragma once

#include <wick/kernels/pointwise.hpp>
#include <wick/ops/fused/epilogue.hpp>

namespace wick::detail::kernels {

struct Epilogue {
  Bounds bounds{};
  UnaryRow activation = nullptr;

  /// Null if they change nothing.
  WICK_INLINE const Bounds* clamping() const {
    return bounds.low == Bounds{}.low && bounds.high == Bounds{}.high ? nullptr : &bounds;
  }

  /// Applies the activation to `count` adjacent results.
  WICK_INLINE void activate(float* y, i64 count) const {
    if (activation) activation(y, y, count);
  }
};

[[gnu::noinline]] inline Epilogue epilogue_of(const Task& task) {
  const UnaryRows& vectors = task.simd->unary;
  // The scalar function stands in for a vector routine that a selective build has left out.
#define WICK_ROUTINE(name) vectors(Op::name) ? vectors(Op::name) : unary_row<float, decltype(scalar::name)>,
  const UnaryRow activations[] = {nullptr, WICK_EPILOGUE_ACTIVATIONS(WICK_ROUTINE)};
#undef WICK_ROUTINE
  return {{static_cast<float>(task.real(1)), static_cast<float>(task.real(2))}, activations[task.attributes[0]]};
}

}  // namespace wick::detail::kernels
