// Operators that cut tensors apart, join them and pad them.
#pragma once

#include <wick/tensor/checks.hpp>
#include <wick/tensor/functions/shape.hpp>
#include <wick/tensor/promotion.hpp>

namespace wick {
namespace detail {

/// `{a, b}` or any range of tensors, and the line that passed it.
struct TensorList {
  Pool<Tensor> tensors;
  Location where;

  constexpr TensorList(std::initializer_list<Tensor> list, Location place = here())
      : tensors{pool_of<Tensor>(list)}, where{place} {}
  template <std::ranges::input_range List>
    requires std::convertible_to<std::ranges::range_reference_t<const List>, const Tensor&>
  constexpr TensorList(const List& list, Location place = here()) : tensors{pool_of<Tensor>(list)}, where{place} {}

  constexpr Input first(const char* operation) const {
    if (tensors.empty()) reject(Symbol{}, {operation, where}, "needs at least one tensor");
    return {tensors[0], where};
  }
};

/// `{2, x.size(0)}` or any range of integers or sizes. Unlike `Sizes`, it may have any length.
struct SizeList {
  Pool<Size> items;

  constexpr SizeList(std::initializer_list<Size> list) : items{pool_of<Size>(list)} {}
  template <std::ranges::input_range List>
    requires std::convertible_to<std::ranges::range_value_t<List>, Size>
  constexpr SizeList(const List& list) : items{pool_of<Size>(list)} {}
};

}  // namespace detail

/// Python's `x[start:end:step]` along `dim`: negative positions count from the end, and the range is cut to fit.
constexpr Tensor slice(detail::Input x, detail::Integer dim = 0, const std::optional<Size>& start = {},
                       const std::optional<Size>& end = {}, detail::Integer step = 1) {
  return detail::bind(detail::Op::slice, x.where, {x},
                      {detail::wrap_dim(x, dim, "slice"), start ? detail::Word{*start} : detail::Word{0},
                       end ? detail::Word{*end} : detail::Word{detail::max_elements}, step});
}

/// `length` elements from `start`. Unlike `slice`, it is an error if they are not all there.
constexpr Tensor narrow(detail::Input x, detail::Integer dim, const Size& start, const Size& length) {
  return detail::bind(detail::Op::narrow, x.where, {x}, {detail::wrap_dim(x, dim, "narrow"), start, length});
}

/// Element `index` along `dim`, without that dimension.
constexpr Tensor select(detail::Input x, detail::Integer dim, const Size& index) {
  return detail::bind(detail::Op::select, x.where, {x}, {detail::wrap_dim(x, dim, "select"), index});
}

/// `x`, with `source` in place of `slice(x, dim, start, end, step)`. When the result is assigned back to a `State`, a
/// compiled program writes only the slice.
constexpr Tensor slice_scatter(detail::Input x, const Tensor& source, detail::Integer dim = 0,
                               const std::optional<Size>& start = {}, const std::optional<Size>& end = {},
                               detail::Integer step = 1) {
  return detail::bind(detail::Op::slice_scatter, x.where, {x, detail::cast(source, x->dtype(), x.where)},
                      {detail::wrap_dim(x, dim, "slice_scatter"), start ? detail::Word{*start} : detail::Word{0},
                       end ? detail::Word{*end} : detail::Word{detail::max_elements}, step});
}

/// `x`, with `source` in place of `select(x, dim, index)`.
constexpr Tensor select_scatter(detail::Input x, const Tensor& source, detail::Integer dim, const Size& index) {
  return detail::bind(detail::Op::select_scatter, x.where, {x, detail::cast(source, x->dtype(), x.where)},
                      {detail::wrap_dim(x, dim, "select_scatter"), index});
}

/// Cuts `dim` into pieces of `split_size`, of which the last may be shorter. The number of pieces must not be dynamic.
constexpr std::vector<Tensor> split(detail::Input x, const std::convertible_to<Size> auto& split_size,
                                    detail::Integer dim = 0) {
  const detail::Composite composite{"split", x};
  const detail::i64 size = x->size(dim).value();
  const detail::i64 length = Size{split_size}.value();
  if (length < (size == 0 ? 0 : 1)) {
    detail::reject(*x, {}, "the size of a piece must be positive: ", length);
    return {*x};
  }
  std::vector<Tensor> pieces;
  for (detail::i64 start = 0; pieces.empty() || start < size; start += length)
    pieces.push_back(narrow(x, dim, start, std::min(length, size - start)));
  return pieces;
}

/// Cuts `dim` into pieces of the given sizes, which must add up to its own.
constexpr std::vector<Tensor> split(detail::Input x, const detail::SizeList& sizes, detail::Integer dim = 0) {
  const detail::Composite composite{"split", x};
  Size start = 0;
  std::vector<Tensor> pieces;
  for (const Size& length : sizes.items) start += length;
  detail::require_equal(*x, start, x->size(dim), "the pieces do not add up to the dimension");
  start = 0;
  for (const Size& length : sizes.items) {
    pieces.push_back(narrow(x, dim, start, length));
    start += length;
  }
  return pieces;
}

namespace detail {

template <std::size_t Pieces>
constexpr std::array<Tensor, Pieces> cut(const Input& x, Integer dim, const Size& length, const Size& last) {
  std::array<Tensor, Pieces> pieces{};
  for (std::size_t index = 0; index < Pieces; ++index)
    pieces[index] = narrow(x, dim, length * index, index + 1 < Pieces ? length : last);
  return pieces;
}

}  // namespace detail

/// Exactly `Pieces` pieces, for a structured binding: `auto [q, k, v] = split<3>(x, width, -1);`.
template <std::size_t Pieces>
constexpr std::array<Tensor, Pieces> split(detail::Input x, const std::convertible_to<Size> auto& split_size,
                                           detail::Integer dim = 0) {
  static_assert(Pieces > 0, "the number of pieces must be positive");
  const detail::Composite composite{"split", x};
  const Size length = split_size;
  const Size last = x->size(dim) - length * (Pieces - 1);
  const Size fitting = minimum(length, maximum(last, Pieces > 1 ? 1 : 0));
  detail::require_equal(*x, last, fitting, "the size gives another number of pieces, so the last one does not fit");
  return detail::cut<Pieces>(x, dim, length, last);
}

/// The same from a list: `auto [q, kv] = split<2>(x, {width, 2 * width}, -1);`.
template <std::size_t Pieces>
constexpr std::array<Tensor, Pieces> split(detail::Input x, const detail::SizeList& sizes, detail::Integer dim = 0) {
  std::array<Tensor, Pieces> pieces{};
  if (sizes.items.size() == static_cast<int>(Pieces)) {
    for (std::size_t index = 0; const Tensor& piece : split(x, sizes, dim)) pieces[index++] = piece;
  } else {
    detail::reject(*x, {"split", x.where}, sizes.items.size(), " sizes do not give ", Pieces, " pieces");
    pieces.fill(*x);
  }
  return pieces;
}

/// Every slice along `dim`, whose size must not be dynamic.
constexpr std::vector<Tensor> unbind(detail::Input x, detail::Integer dim = 0) {
  const detail::Composite composite{"unbind", x};
  std::vector<Tensor> slices;
  for (detail::i64 index = 0, size = x->size(dim).value(); index < size; ++index)
    slices.push_back(select(x, dim, index));
  return slices;
}

/// Cuts `dim` into at most `chunks` pieces of equal size, but for the last. That size must not be dynamic.
constexpr std::vector<Tensor> chunk(detail::Input x, detail::Integer chunks, detail::Integer dim = 0) {
  const detail::Composite composite{"chunk", x};
  const detail::i64 size = x->size(dim).value();
  if (chunks < 1) {
    detail::reject(*x, {}, "the number of chunks must be positive: ", chunks.number);
    return {*x};
  }
  const detail::i64 length = (size + chunks - 1) / chunks;
  std::vector<Tensor> pieces;
  for (detail::i64 index = 0; size == 0 ? index < chunks : index * length < size; ++index)
    pieces.push_back(narrow(x, dim, index * length, std::min(length, size - index * length)));
  return pieces;
}

/// Exactly `Chunks` pieces, for a structured binding: `auto [q, k, v] = chunk<3>(x, -1);`.
template <std::size_t Chunks>
constexpr std::array<Tensor, Chunks> chunk(detail::Input x, detail::Integer dim = 0) {
  static_assert(Chunks > 0, "the number of chunks must be positive");
  const detail::Composite composite{"chunk", x};
  const Size size = x->size(dim);
  const Size length = (size + (Chunks - 1)) / Chunks;
  const Size last = size - length * (Chunks - 1);
  if (!size.is_symbolic() && size > 0 && last < 1)
    detail::reject(*x, {}, "a size of ", size.value(), " gives fewer than ", Chunks, " chunks");
  if (size.is_symbolic())
    detail::require_equal(*x, minimum(last, 1), minimum(size, 1), "the size gives fewer chunks than were asked for");
  return detail::cut<Chunks>(x, dim, length, last);
}

/// Joins tensors along an existing dimension, promoting their element types.
constexpr Tensor cat(const detail::TensorList& list, detail::Integer dim = 0) {
  DType dtype = list.first("cat")->dtype();
  for (const Tensor& tensor : list.tensors) dtype = detail::promote(dtype, tensor.dtype());
  detail::Pool<Tensor> promoted;
  for (const Tensor& tensor : list.tensors)  // As in PyTorch, a tensor of shape [0] fits anywhere.
    if (tensor.dim() != 1 || detail::raw_shape(tensor)[0] != 0) promoted.push(detail::cast(tensor, dtype, list.where));
  if (promoted.empty()) return detail::cast(list.tensors[0], dtype, list.where);
  detail::Pool<const Tensor*> inputs;
  for (const Tensor& tensor : promoted) inputs.push(&tensor);
  const detail::Word along = detail::wrap_dim({promoted[0], list.where}, dim, "cat");
  return detail::dispatch({detail::Op::cat, list.where, inputs.begin(), inputs.size(), &along, 1});
}

/// Joins tensors of one shape along a new dimension.
constexpr Tensor stack(const detail::TensorList& list, detail::Integer dim = 0) {
  const detail::Composite composite{"stack", list.first("stack")};
  detail::Pool<Tensor> raised;
  for (const Tensor& tensor : list.tensors) raised.push(unsqueeze(tensor, dim));
  return cat(raised, dim);
}

/// Pads the last dimensions: `amounts` is (before, after) for the last, then for the one before it, and so on. The
/// mode is "constant", "reflect", "replicate" or "circular". A negative amount cuts.
constexpr Tensor pad(detail::Input x, const detail::Sizes& amounts, std::string_view mode = "constant",
                     const Scalar& value = 0) {
  constexpr std::string_view modes[] = {"constant", "reflect", "replicate", "circular"};
  const auto choice = detail::ranges::find(modes, mode) - modes;
  const detail::Origin origin{"pad", x.where};
  if (choice == std::ssize(modes))
    detail::reject(*x, origin, "the mode is \"constant\", \"reflect\", \"replicate\" or \"circular\", not \"", mode,
                   '"');
  if (amounts.size() % 2 != 0 || amounts.size() > 2 * x->dim())
    detail::reject(*x, origin, "needs two amounts a dimension: ", amounts.size(), " for ", detail::raw_shape(*x));
  if (value.value(x.where) != 0 && choice != 0) detail::reject(*x, origin, "only the constant mode takes a value");
  detail::require_fits(value, x->dtype(), origin);
  Tensor result = *x;
  const auto pad_along = [&](int dim, const Size& before, const Size& after) {
    if (word_of(before) == 0 && word_of(after) == 0) return;
    result = detail::bind(detail::Op::pad, x.where, {result},
                          {dim, before, after, choice, number_of(value).element(x->dtype())});
  };
  for (int pair = 0; pair < amounts.size() / 2; ++pair) {
    const int dim = x->dim() - 1 - pair;
    const Size& before = amounts[2 * pair];
    const Size& after = amounts[2 * pair + 1];
    if (mode == "circular") {  // It wraps around what is left after cutting.
      pad_along(dim, minimum(before, 0), minimum(after, 0));
      pad_along(dim, maximum(before, 0), maximum(after, 0));
    } else {
      pad_along(dim, before, after);
    }
  }
  return result;
}

/// Zeroes what lies above the given diagonal of each matrix.
constexpr Tensor tril(detail::Input x, const Size& diagonal = 0) {
  return detail::bind(detail::Op::tril, x.where, {x}, {diagonal});
}
/// Zeroes what lies below the given diagonal of each matrix.
constexpr Tensor triu(detail::Input x, const Size& diagonal = 0) {
  return detail::bind(detail::Op::triu, x.where, {x}, {diagonal});
}

template <std::size_t Chunks>
constexpr std::array<Tensor, Chunks> Tensor::chunk(Integer dim, Where where) const {
  return wick::chunk<Chunks>({*this, where}, dim);
}
template <std::size_t Pieces, class Split>
constexpr std::array<Tensor, Pieces> Tensor::split(const Split& size_or_sizes, Integer dim, Where where) const {
  return wick::split<Pieces>({*this, where}, size_or_sizes, dim);
}

}  // namespace wick
