// Python's `x[rows, :, columns]`: reading and replacing the elements that tensors of positions or masks pick.
#pragma once

#include <wick/tensor/functions/indexing.hpp>
#include <wick/tensor/functions/math.hpp>
#include <wick/tensor/functions/rearrange.hpp>
#include <wick/tensor/functions/reduction.hpp>

namespace wick {

/// The positions of the elements that are not zero, in row-major order, as i64 [count, x.dim()]. It is an error to find
/// more than `bound`, for which memory is planned. Without one, there is room for all.
constexpr Tensor nonzero(detail::Input x, std::optional<detail::Integer> bound = {}) {
  const detail::Composite composite{"nonzero", x};
  const Tensor flags = to(reshape(x, {x->numel()}) != 0, DType::i64);
  const Size count = to_size(sum(flags), bound.value_or(detail::bounds_of(x->numel()).high));
  if (x->dim() == 0) return zeros({count, 0}, DType::i64);
  Tensor rest = detail::bind(detail::Op::repeat_indices, x.where, {flags}, {count});
  detail::Pool<Tensor> columns{x->dim()};
  for (int dim = x->dim() - 1; dim > 0; --dim) {
    columns[dim] = rest % x->size(dim);
    rest = floor_divide(rest, x->size(dim));
  }
  columns[0] = rest;
  return stack(columns, 1);
}

namespace detail {

/// `{rows, std::nullopt, columns}`, or any range of tensors or of optional ones. `std::nullopt` is Python's `:`.
struct IndexList {
  Pool<Tensor> tensors;  ///< An undefined one keeps its dimension.

  constexpr IndexList(std::initializer_list<OptionalInput> list) {
    for (const OptionalInput& item : list) push(item);
  }
  template <std::ranges::input_range List>
    requires std::convertible_to<std::ranges::range_reference_t<const List>, OptionalInput>
  constexpr IndexList(const List& list) {
    for (const auto& item : list) push(item);
  }

 private:
  constexpr void push(const OptionalInput& item) {
    if (item) tensors.push(*item);
    else tensors.push({});
  }
};

constexpr bool is_mask(const Tensor& x) { return x.dtype() == DType::boolean || x.dtype() == DType::u8; }

/// i64 positions among `size`, of which the negative ones count from the end. The range is not checked.
constexpr Tensor from_start(const Tensor& positions, const Size& size) {
  const Tensor wide = to(positions, DType::i64);
  return where(wide < 0, wide + size, wide);
}

constexpr void require_mask_fits(const Tensor& x, int first, const Tensor& mask) {
  if (mask.dim() == 0 || first + mask.dim() > x.dim())
    return reject(x, {}, "a mask of ", raw_shape(mask), " does not fit dimension ", first, " of ", raw_shape(x));
  for (int dim = 0; dim < mask.dim(); ++dim)
    require_same_size(x, first + dim, mask, dim, "a mask has the sizes of the dimensions that it covers", {});
}

/// Indexing by several tensors, as indexing by one: the indexed dimensions are merged.
struct MergedIndex {
  Dims order;        ///< The permutation that brings the indexed dimensions together.
  Sizes permuted;    ///< The shape after that.
  Tensor merged;     ///< `x` with those dimensions as one.
  int dim = 0;       ///< The merged dimension.
  Tensor positions;  ///< A vector along it.
  Sizes picked;      ///< The shape of what the positions pick.

  constexpr MergedIndex(const Tensor& x, const IndexList& indices) : merged{x} {
    Pool<Tensor> columns = without_masks(x, indices);
    if (columns.size() > x.dim()) reject(x, {}, columns.size(), " indices are too many for ", raw_shape(x));
    columns.resize(x.dim());
    Dims indexed;
    for (int at = 0; at < x.dim(); ++at)
      if (columns[at].defined()) indexed.push(at);
    const int count = indexed.size();
    if (count == 0) {
      reject(x, {}, "needs at least one tensor of positions");
      return;
    }

    // As in NumPy, neighbours are replaced where they are, and other dimensions go to the front.
    if (indexed[count - 1] - indexed[0] == count - 1) dim = static_cast<int>(indexed[0].value());
    for (int at = 0; at < dim; ++at) order.push(at);
    for (const Size& at : indexed) order.push(at);
    for (int at = dim; at < x.dim(); ++at)
      if (!columns[at].defined()) order.push(at);
    if (indexed[count - 1] != dim + count - 1) merged = permute(x, order);
    permuted = merged.sizes();
    if (count > 1) merged = flatten(merged, dim, dim + count - 1);

    for (const Size& at : indexed) {
      const Size size = x.size(at);
      Tensor column = from_start(columns[static_cast<int>(at.value())], size);
      // Merging would hide a position that is out of range, so each goes through an operator that checks it.
      if (count > 1) column = view_as(index_select(arange(size), 0, flatten(column)), column);
      if (positions.defined()) positions = positions * size + column;
      else positions = column;
    }
    for (int at = 0; at < dim; ++at) picked.push(permuted[at]);
    for (const Size& size : positions.sizes()) picked.push(size);
    for (int at = dim + count; at < x.dim(); ++at) picked.push(permuted[at]);
    positions = flatten(positions);
  }

  /// The inverse of what made `merged`.
  constexpr Tensor restored(const Tensor& updated) const { return unpermute(reshape(updated, permuted), order); }

 private:
  static constexpr Pool<Tensor> without_masks(const Tensor& x, const IndexList& indices) {
    Pool<Tensor> columns;
    for (const Tensor& given : indices.tensors) {
      if (given.defined() && is_mask(given)) {
        require_mask_fits(x, columns.size(), given);
        const Tensor found = nonzero(given);
        for (int at = 0; at < given.dim(); ++at) columns.push(select(found, 1, at));
        continue;
      }
      if (given.defined() && !is_integer(given.dtype()))
        reject(x, {}, "positions are integers or a mask, not ", given.dtype());
      columns.push(given);
    }
    return columns;
  }
};

}  // namespace detail

/// `index(x, {rows, std::nullopt, columns})` is Python's `x[rows, :, columns]`. The positions broadcast together, and
/// negative ones count from the end. A bool mask stands for the positions where it holds.
constexpr Tensor index(detail::Input x, const detail::IndexList& indices) {
  const detail::Composite composite{"index", x};
  const detail::MergedIndex at{*x, indices};
  if (!at.positions.defined()) return *x;
  return reshape(index_select(at.merged, at.dim, at.positions), at.picked);
}

/// `x`, with `source * alpha` added to the slices along `dim` that the vector `index` names. A slice that is named
/// twice gets both.
constexpr Tensor index_add(detail::Input x, detail::Integer dim, const Tensor& index, const Tensor& source,
                           const Scalar& alpha = 1) {
  const detail::Composite composite{"index_add", x};
  const int along = detail::wrap_dim(x, dim, "index_add");
  if (index.dim() > 1 || source.dim() != x->dim()) {
    detail::reject(*x, {}, "needs a vector and a source of the input's rank, not ", detail::raw_shape(index), " and ",
                   detail::raw_shape(source));
    return *x;
  }
  detail::Sizes column;
  for (int at = 0; at < x->dim(); ++at) {
    column.push(at == along ? index.numel() : 1);
    detail::require_equal(source, source.size(at), at == along ? column[at] : x->size(at),
                          "the source has one slice of the input for each index");
  }
  Tensor addend = source;
  if (alpha.is_symbolic() || alpha.value() != 1) addend = detail::scaled_operand(x, source, alpha);
  return scatter_add(x, along, expand_as(reshape(index, column), source), addend);
}

/// `x`, with `values` in place of `index(x, indices)`, to which they broadcast. Of two values for one place the later
/// stays, unless `accumulate` adds them all to what is there.
constexpr Tensor index_put(detail::Input x, const detail::IndexList& indices, const detail::Operand& values,
                           detail::Flag accumulate = false) {
  const detail::Composite composite{"index_put", x};
  if (!values.is_tensor) detail::require_fits(values.scalar, x->dtype(), {"index_put", x.where});
  Tensor source = detail::tensor_of(values, x->dtype(), x.where);
  if (source.dim() > 0 && values.tensor->dtype() != x->dtype())
    detail::reject(*x, {}, "element types differ: ", x->dtype(), " against ", values.tensor->dtype());
  if (source.dim() == 0 && !accumulate && indices.tensors.size() == 1 && detail::is_mask(indices.tensors[0])) {
    Tensor mask = to(indices.tensors[0], DType::boolean);
    detail::require_mask_fits(*x, 0, mask);
    for (int dim = mask.dim(); dim < x->dim(); ++dim) mask = unsqueeze(mask, -1);
    return where(mask, source, x);
  }
  const detail::MergedIndex at{*x, indices};
  if (!at.positions.defined()) return *x;
  while (source.dim() > at.picked.size() && detail::raw_shape(source)[0] == 1) source = squeeze(source, 0);
  detail::Sizes slices = at.merged.sizes();
  slices[at.dim] = at.positions.size(0);
  source = reshape(expand(source, at.picked), slices);
  if (accumulate) return at.restored(index_add(at.merged, at.dim, at.positions, source));
  return at.restored(index_copy(at.merged, at.dim, at.positions, source));
}

// NOLINTBEGIN(readability-const-return-type): `x[0] = y` would change only a temporary, so it must not compile.
constexpr const Tensor Tensor::operator[](const detail::FirstSize& position) const {
  return wick::select({*this, position.where}, 0, position.size);
}

template <std::derived_from<Tensor> Positions>
constexpr const Tensor Tensor::operator[](const Positions& positions) const {
  return wick::index({*this, {}}, {positions});
}
// NOLINTEND(readability-const-return-type)

}  // namespace wick
