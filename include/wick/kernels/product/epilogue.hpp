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

struct ActivationRoutines {
  bool is_tuned;
  UnaryRows::Position plain;
  TunedRows::Position tuned;
  TunedRow fallback;
};

WICK_SMALL inline Epilogue epilogue_of(const Task& task) {
#define WICK_ROUTINES(name) {TunedRows::has(Op::name), Op::name, Op::name, activate_each<Op::name>},
  static constexpr ActivationRoutines rows[] = {WICK_EPILOGUE_ACTIVATIONS(WICK_ROUTINES)};
#undef WICK_ROUTINES
  const Bounds bounds{static_cast<float>(task.real(1)), static_cast<float>(task.real(2))};
  if (task.attributes[0] == 0) return {bounds};
  const ActivationRoutines& row = rows[task.attributes[0] - 1];
  Activation activation{.settings = {task.real(1), task.real(2), ops::third_epilogue_setting}};
  if (row.is_tuned) activation.tuned = task.simd->tuned(row.tuned);
  else activation.plain = task.simd->unary(row.plain);
  if (!activation) activation.tuned = row.fallback;
  return {row.is_tuned ? Bounds{} : bounds, activation};
}

}  // namespace wick::detail::kernels
