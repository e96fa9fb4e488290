// Extremes and sorting. NaN counts as the largest element in a sort, and as both extremes in `max` and `min`.
#pragma once

#include <tuple>
#include <utility>

#include <wick/tensor/functions/indexing.hpp>
#include <wick/tensor/functions/pointwise.hpp>
#include <wick/tensor/functions/reduction.hpp>

namespace wick {
namespace detail {

/// Elements, and their `i64` positions along a dimension: `auto [values, indices] = x.topk(5);` or `x.max(1).values`.
/// A `forward` returns it as a pair or a tuple.
struct Picked {
  Tensor values;
  Tensor indices;

  constexpr operator std::pair<Tensor, Tensor>() const { return {values, indices}; }
  constexpr operator std::tuple<Tensor, Tensor>() const { return {values, indices}; }
};

constexpr Picked pick_first(const Input& x, const Size& count, int dim, bool largest) {
  if (x->dim() > 0) {
    const auto results = bind_many<2>(Op::topk, x.where, {x}, {count, dim, largest});
    return {results[0], results[1]};
  }
  const Picked only = pick_first(reshape(x, {1}), count, 0, largest);
  return {reshape(only.values, {}), reshape(only.indices, {})};
}

/// Bools as numbers, for the searches that take no bools.
constexpr Tensor searchable(const Input& x) { return to(x, x->dtype() == DType::boolean ? DType::u8 : x->dtype()); }

/// The value is read at its position, so that of equal extremes only that one gets a gradient.
constexpr Picked pick_extreme(Primitive search, const Input& x, Integer dim, bool keepdim) {
  const Tensor indices = find_position(search, searchable(x), dim, true);
  const Tensor values = gather(x, dim, indices);
  if (keepdim || x->dim() == 0) return {values, indices};
  return {squeeze(values, dim.number), squeeze(indices, dim.number)};
}

}  // namespace detail

// Of all elements; of two tensors, element by element; or along `dim`, with the position of the first extreme.
#define WICK_EXTREME(name)                                                                            \
  constexpr Tensor name(detail::Input x) {                                                            \
    const detail::Composite composite{#name, x};                                                      \
    return a##name(x);                                                                                \
  }                                                                                                   \
  constexpr Tensor name(detail::Input a, const Tensor& b) { return name##imum(a, b); }                \
  constexpr detail::Picked name(detail::Input x, detail::Integer dim, detail::Flag keepdim = false) { \
    const detail::Composite composite{#name, x};                                                      \
    return detail::pick_extreme(detail::Op::arg##name, x, dim, keepdim);                              \
  }
WICK_EXTREME(max)
WICK_EXTREME(min)
#undef WICK_EXTREME

/// The `k` largest or smallest elements along `dim`. They are always sorted, and of equal ones the first comes first.
constexpr detail::Picked topk(detail::Input x, const Size& k, detail::Integer dim = -1, detail::Flag largest = true,
                              detail::Flag /*sorted*/ = true) {
  const detail::Composite composite{"topk", x};
  return detail::pick_first(x, k, detail::wrap_dim(x, dim, "topk"), largest);
}

/// The sort is stable.
constexpr detail::Picked sort(detail::Input x, detail::Integer dim = -1, detail::Flag descending = false) {
  const detail::Composite composite{"sort", x};
  const int along = detail::wrap_dim(x, dim, "sort");
  if (x->dim() == 0) return detail::pick_first(x, 1, 0, descending);
  return detail::pick_first(x, x->size(along), along, descending);
}
constexpr Tensor argsort(detail::Input x, detail::Integer dim = -1, detail::Flag descending = false) {
  const detail::Composite composite{"argsort", x};
  return sort(x, dim, descending).indices;
}

}  // namespace wick
