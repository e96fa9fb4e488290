// Operators that regroup, repeat and rotate elements, made from those of shape.hpp and slicing.hpp.
#pragma once

#include <wick/tensor/functions/indexing.hpp>
#include <wick/tensor/functions/pointwise.hpp>
#include <wick/tensor/functions/reduction.hpp>
#include <wick/tensor/functions/slicing.hpp>

namespace wick {
namespace detail {

/// The product of the sizes from `first` up to, but not including, `last`.
constexpr Size product(const Sizes& sizes, int first, int last) {
  Size count = 1;
  for (int dim = first; dim < last; ++dim) count *= sizes[dim];
  return count;
}

/// Makes dimension `dim` of `x` larger, by repeating each run of elements that spans the dimensions from `first` on.
constexpr Tensor repeat_runs(const Tensor& x, int dim, int first, const Size& repeats) {
  if (word_of(repeats) == 1) return x;
  if (!repeats.is_symbolic() && repeats < 0) reject(x, {}, "the number of repeats is negative: ", repeats.value());
  // Further on, -1 would stand for the size that fits.
  else if (bounds_of(repeats).low < 0) record_at_most(0, repeats, "the number of repeats is not negative", {});
  Sizes shape = x.sizes();
  const Size outer = product(shape, 0, first);
  const Size run = product(shape, first, x.dim());
  shape[dim] *= repeats;
  return x.reshape({outer, 1, run}).expand({outer, repeats, run}).reshape(shape);
}

constexpr Tensor roll_along(const Tensor& x, int dim, const Size& shift) {
  const Size size = x.size(dim);
  if (size.is_symbolic() || shift.is_symbolic()) return x.index_select(dim, (arange(size) - shift) % size);
  if (size == 0 || shift % size == 0) return x;
  const Size moved = shift % size;
  return cat({x.narrow(dim, size - moved, moved), x.narrow(dim, 0, size - moved)}, dim);
}

/// Checks what `pixel_shuffle` and its inverse ask of their arguments.
constexpr bool is_shuffled_image(const Tensor& x, i64 factor) {
  if (x.dim() < 3) reject(x, {}, "needs 3 dimensions or more: ", raw_shape(x));
  if (factor < 1) reject(x, {}, "the factor must be positive: ", factor);
  return x.dim() >= 3 && factor >= 1;
}

/// `size / divisor`. It is an error, which says `rule`, for that to leave a remainder.
constexpr Size divide_exactly(const Tensor& subject, const Size& size, const Size& divisor, const char* rule) {
  const Size quotient = size / divisor;
  require_equal(subject, size, quotient * divisor, rule);
  return quotient;
}

}  // namespace detail

constexpr Tensor expand_as(detail::Input x, const Tensor& other) { return expand(x, other.sizes()); }
constexpr Tensor view_as(detail::Input x, const Tensor& other) { return reshape(x, other.sizes()); }
constexpr Tensor reshape_as(detail::Input x, const Tensor& other) { return reshape(x, other.sizes()); }

/// Splits `dim` into dimensions of the given sizes, of which one may be -1.
constexpr Tensor unflatten(detail::Input x, detail::Integer dim, const detail::Sizes& sizes) {
  const detail::Composite composite{"unflatten", x};
  const int place = detail::wrap_dim(x, dim, "unflatten");
  const Size size = x->size(place);
  if (sizes.size() == 0) detail::reject(*x, {}, "needs at least one size");
  detail::Sizes parts = sizes;
  const auto is_hole = [](const Size& part) { return word_of(part) == -1; };
  if (const auto hole = static_cast<int>(detail::ranges::find_if(sizes, is_hole) - sizes.begin());
      hole < sizes.size()) {
    parts[hole] = 1;
    parts[hole] = size / detail::product(parts, 0, parts.size());
  }
  if (detail::ranges::any_of(parts, is_hole)) detail::reject(*x, {}, "only one size may be -1");
  detail::require_equal(*x, detail::product(parts, 0, parts.size()), size, "the sizes do not make the dimension");
  detail::Sizes shape;
  for (int index = 0; index < x->dim(); ++index) {
    if (index != place) shape.push(x->size(index));
    for (int part = 0; index == place && part < parts.size(); ++part) shape.push(parts[part]);
  }
  return reshape(x, shape);
}

/// Moves each dimension of `source` to its place in `destination`. The others keep their order.
constexpr Tensor movedim(detail::Input x, const detail::Dims& source, const detail::Dims& destination) {
  const detail::Composite composite{"movedim", x};
  if (source.size() != destination.size()) {
    detail::reject(*x, {}, source.size(), " dimensions cannot move to ", destination.size(), " places");
    return *x;
  }
  const detail::i64 moved = detail::dim_set(x, source, "movedim");
  const detail::i64 taken = detail::dim_set(x, destination, "movedim");
  if (source.size() == 0 || x->dim() == 0) return *x;
  detail::Dims order;
  for (int place = 0, next = 0; place < x->dim(); ++place) {
    while ((moved >> next & 1) != 0) ++next;
    order.push((taken >> place & 1) != 0 ? 0 : next++);
  }
  for (int index = 0; index < source.size(); ++index)
    order[detail::wrap_dim(x, destination[index].value(), "movedim")] = source[index];
  return permute(x, order);
}

/// Lays copies of `x` side by side, `repeats[dim]` of them along each dimension. More numbers add dimensions in front.
constexpr Tensor repeat(detail::Input x, const detail::Sizes& repeats) {
  const detail::Composite composite{"repeat", x};
  if (repeats.size() < x->dim())
    detail::reject(*x, {}, "needs a number for each dimension: ", repeats.size(), " for ", detail::raw_shape(*x));
  Tensor result = detail::with_rank(x, repeats.size());
  for (int dim = std::min(repeats.size(), result.dim()) - 1; dim >= 0; --dim)
    result = detail::repeat_runs(result, dim, dim, repeats[dim]);
  return result;
}

/// Like `repeat`, but fewer numbers than dimensions are for the last ones.
constexpr Tensor tile(detail::Input x, const detail::Sizes& dims) {
  const detail::Composite composite{"tile", x};
  detail::Sizes repeats;
  for (int dim = dims.size(); dim < x->dim(); ++dim) repeats.push(1);
  for (const Size& count : dims) repeats.push(count);
  return repeat(x, repeats);
}

/// Repeats each slice along `dim` in its place. Without a dimension, `x` is flattened first.
constexpr Tensor repeat_interleave(detail::Input x, const Size& repeats, std::optional<detail::Integer> dim = {}) {
  const detail::Composite composite{"repeat_interleave", x};
  if (!dim) return repeat_interleave(flatten(x), repeats, 0);
  const int along = detail::wrap_dim(x, *dim, "repeat_interleave");
  if (x->dim() == 0) detail::reject(*x, {}, "a tensor without dimensions has no dimension ", dim->number);
  return detail::repeat_runs(*x, along, along + 1, repeats);
}

/// The same with a number for each slice, or one for all. A trace needs their sum as `output_size`, which is checked.
constexpr Tensor repeat_interleave(detail::Input x, const Tensor& repeats, std::optional<detail::Integer> dim = {},
                                   const std::optional<Size>& output_size = {}) {
  const detail::Composite composite{"repeat_interleave", x};
  if (!dim) return repeat_interleave(flatten(x), repeats, 0, output_size);
  const Tensor counts = expand(repeats, {x->size(*dim)});
  Size total;
  if (output_size) total = *output_size;
  else if (detail::is_plain(counts) && !std::is_constant_evaluated()) total = sum(counts).item<detail::i64>();
  else detail::reject(*x, {}, "the result's size depends on the repeats: give output_size, from to_size if it varies");
  return index_select(x, *dim, detail::bind(detail::Op::repeat_indices, x.where, {counts}, {total}));
}

/// Moves elements `shifts[i]` places along `dims[i]`, round the end. Without dimensions, it rolls the flattened tensor.
constexpr Tensor roll(detail::Input x, const detail::Sizes& shifts, const detail::Dims& dims = {}) {
  const detail::Composite composite{"roll", x};
  if (shifts.size() != std::max(dims.size(), 1)) {
    detail::reject(*x, {}, "needs one shift for each dimension: ", shifts.size(), " for ", dims.size());
    return *x;
  }
  if (dims.size() == 0) return view_as(detail::roll_along(flatten(x), 0, shifts[0]), *x);
  Tensor result = *x;
  for (int index = 0; index < dims.size(); ++index)
    result = detail::roll_along(result, detail::wrap_dim(x, dims[index].value(), "roll"), shifts[index]);
  return result;
}

/// [..., channels · factor², height, width] -> [..., channels, height · factor, width · factor]
constexpr Tensor pixel_shuffle(detail::Input x, detail::Integer upscale_factor) {
  const detail::Composite composite{"pixel_shuffle", x};
  if (!detail::is_shuffled_image(*x, upscale_factor)) return *x;
  const Size factor = upscale_factor.number;
  const int at = x->dim() - 3;
  detail::Sizes shape = x->sizes();
  shape[at] = detail::divide_exactly(*x, shape[at], factor * factor, "the factor's square must divide the channels");
  const Tensor cells = reshape(x, {detail::product(shape, 0, at + 1), factor, factor, shape[at + 1], shape[at + 2]});
  shape[at + 1] *= factor;
  shape[at + 2] *= factor;
  return cells.permute({0, 3, 1, 4, 2}).reshape(shape);
}

/// The inverse of `pixel_shuffle`.
constexpr Tensor pixel_unshuffle(detail::Input x, detail::Integer downscale_factor) {
  const detail::Composite composite{"pixel_unshuffle", x};
  if (!detail::is_shuffled_image(*x, downscale_factor)) return *x;
  const Size factor = downscale_factor.number;
  const int at = x->dim() - 3;
  detail::Sizes shape = x->sizes();
  shape[at + 1] = detail::divide_exactly(*x, shape[at + 1], factor, "the factor must divide the height");
  shape[at + 2] = detail::divide_exactly(*x, shape[at + 2], factor, "the factor must divide the width");
  const Tensor cells = reshape(x, {detail::product(shape, 0, at + 1), shape[at + 1], factor, shape[at + 2], factor});
  shape[at] *= factor * factor;
  return cells.permute({0, 2, 4, 1, 3}).reshape(shape);
}

}  // namespace wick
