// The end of a fused layer. A vector routine adds the residual and clamps while its sums are in registers, and the
// kernel applies the activation to each block of the result while that is in the cache.
#pragma once

#include <wick/kernels/pointwise.hpp>
#include <wick/ops/fused/epilogue.hpp>

namespace wick::detail::kernels {

struct Epilogue {
  Bounds bounds{};
  Activation activation{};

  /// Null if they change nothing.
  WICK_INLINE const Bounds* clamping() const {
    return bounds.low == Bounds{}.low && bounds.high == Bounds{}.high ? nullptr : &bounds;
  }
};

/// It stands in for a vector routine that a selective build has left out.
template <Op Name>
[[gnu::cold]] void activate_each(const void* x, void* y, i64 count, const Settings& settings) {
  for (i64 at = 0; at < count; ++at) {
    const float element = static_cast<const float*>(x)[at];
    if constexpr (TunedRows::has(Name)) static_cast<float*>(y)[at] = scalar::apply_tuned<Name>(element, settings);
    else static_cast<float*>(y)[at] = scalar::apply<Name>(element, element);
  }
}

template <Op Name>
WICK_INLINE void choose_activation(const Task& task, Epilogue& epilogue) {
  Activation& activation = epilogue.activation;
  if constexpr (TunedRows::has(Name)) {
    epilogue.bounds = {};
    activation.tuned = task.simd->tuned(Name);
  } else {
    activation.plain = task.simd->unary(Name);
  }
  if (!activation) activation.tuned = activate_each<Name>;
}

WICK_SMALL inline Epilogue epilogue_of(const Task& task) {
  Epilogue epilogue{{static_cast<float>(task.real(1)), static_cast<float>(task.real(2))},
                    {.settings = {task.real(1), task.real(2), 1}}};
  i64 index = 0;
#define WICK_CHOOSE(name) \
  if (++index == task.attributes[0]) choose_activation<Op::name>(task, epilogue);
  WICK_EPILOGUE_ACTIVATIONS(WICK_CHOOSE)
#undef WICK_CHOOSE
  return epilogue;
}

}  // namespace wick::detail::kernels
