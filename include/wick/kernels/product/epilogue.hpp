// The end of a fused layer. A vector routine adds the residual and clamps while its sums are in registers, and the
// kernel applies the activation to each block of the result while that is in the cache.
#pragma once

#include <wick/kernels/activation.hpp>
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

WICK_COLD inline float activated(ops::Activation which, float x) {
  switch (which) {
    case ops::Activation::tanh: return scalar::tanh(x);
    case ops::Activation::sigmoid: return scalar::sigmoid(x);
    case ops::Activation::silu: return scalar::silu(x);
    case ops::Activation::gelu: return scalar::gelu(x);
    case ops::Activation::gelu_tanh: return scalar::gelu_tanh(x);
    case ops::Activation::hardswish: return scalar::hardswish(x);
    default: return x;
  }
}

/// Stands in for a vector routine that a selective build has left out.
template <ops::Activation Which>
void activate_slowly(const void* input, void* output, i64 count) {
  for (i64 at = 0; at < count; ++at) write(output, at, activated(Which, read<float>(input, at)));
}

inline UnaryRow activation_row(const Simd& simd, ops::Activation which) {
  switch (which) {
#define WICK_ROW(name)        \
  case ops::Activation::name: \
    return simd.unary(Op::name) ? simd.unary(Op::name) : activate_slowly<ops::Activation::name>;
    WICK_ROW(tanh)
    WICK_ROW(sigmoid)
    WICK_ROW(silu)
    WICK_ROW(gelu)
    WICK_ROW(gelu_tanh)
    WICK_ROW(hardswish)
#undef WICK_ROW
    default: return nullptr;
  }
}

[[gnu::noinline]] inline Epilogue epilogue_of(const Task& task) {
  return {{static_cast<float>(task.real(1)), static_cast<float>(task.real(2))},
          activation_row(*task.simd, static_cast<ops::Activation>(task.attributes[0]))};
}

}  // namespace wick::detail::kernels
