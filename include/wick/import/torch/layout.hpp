// ATen's operators that make, view, join and index tensors.
#pragma once

#include <wick/import/torch/arguments.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::aten {

/// Like `Tensor.to`, it gives the very same tensor if there is nothing to convert.
inline Datum converted(const Call& a, DType dtype, const Datum& copies) {
  return dtype == a(0).dtype() && !copies.flag() ? a[0] : Datum{to(a(0), dtype)};
}

/// The end of a slice. PyTorch writes an open one as the largest integer.
inline std::optional<Size> slice_end(const Datum& end) {
  return end && (is_symbolic(end) || end.integer() < max_elements) ? std::optional{end.size()} : std::nullopt;
}

/// A slice from 0 to the end is the whole, whatever the size's bound.
inline Tensor sliced(const Call& a) {
  const Size start = a[2].size(0);
  if (word_of(start) == 0 && !slice_end(a[3]) && a[4].integer(1) == 1) return a(0);
  return slice(a(0), a[1].integer(0), start, slice_end(a[3]), a[4].integer(1));
}

/// A dynamic size stays, as it did when the model was exported.
inline Tensor squeezed(const Tensor& x, const Datum& dims) {
  if (x.dim() == 0) return x;
  Dims listed;
  for (const Size& dim : dims ? dims.dims() : dims_from(0, x.dim())) {
    if (!x.size(dim).is_symbolic()) listed.push(dim);
    else require(calculate(Math::ne, x.size(dim), 1), "squeeze: a dynamic size cannot be 1, since ranks are fixed");
  }
  return squeeze(x, listed);
}

inline Tensors chunked(const Tensor& x, i64 chunks, i64 dim) {
  const Size size = x.size(dim);
  if (!size.is_symbolic() || chunks < 1 || chunks > 1024) return chunk(x, chunks, dim);
  const Size length = (size + (chunks - 1)) / chunks;
  std::vector<Size> lengths(static_cast<std::size_t>(chunks), length);
  lengths.back() = size - length * (chunks - 1);
  return split(x, lengths, dim);
}

inline Tensor diagonal_of(const Tensor& x, i64 offset, i64 first, i64 second) {
  const Tensor matrices = movedim(x, {first, second}, {-2, -1});
  const Tensor rest = offset < 0 ? slice(matrices, -2, -Size{offset}) : slice(matrices, -1, offset);
  const Tensor steps = arange(minimum(rest.size(-2), rest.size(-1)));
  return index_select(flatten(rest, -2), -1, steps * (rest.size(-1) + 1));
}

/// The reader says in which order the dimensions of the input lay in memory.
inline Tensor strided(const Call& a) {
  const Datum& order = a.attribute("memory_order");
  if (!order && !a[0].variable()->is_contiguous) refuse("as_strided needs an input whose strides are known");
  const Tensor storage = order ? permute(a(0), order.dims()) : a(0);
  const Sizes sizes = a[1].sizes();
  const Sizes strides = a[2].sizes();
  if (sizes.size() != strides.size()) refuse(sizes.size(), " sizes do not fit ", strides.size(), " strides");
  bool is_whole = word_of(a[3].size(0)) == 0 && word_of(product(sizes, 0, sizes.size())) == word_of(storage.numel());
  for (int dim = 0; dim < sizes.size(); ++dim)
    is_whole &= word_of(sizes[dim]) == 1 || word_of(strides[dim]) == word_of(product(sizes, dim + 1, sizes.size()));
  if (is_whole) return reshape(storage, sizes);
  Tensor positions = full({}, a[3].size(0));
  for (int dim = 0; dim < sizes.size(); ++dim) positions = unsqueeze(positions, -1) + arange(sizes[dim]) * strides[dim];
  return reshape(index_select(flatten(storage), 0, flatten(positions)), sizes);
}

inline IndexList indices_of(const Datum& list) {
  std::vector<OptionalInput> indices;
  for (const Datum& item : list.items()) indices.push_back(item.maybe_tensor());
  return indices;
}

inline Tensors grids(const Tensors& vectors, bool is_cartesian) {
  Sizes shape;
  for (const Tensor& vector : vectors) shape.push(vector.numel());
  Tensors all;
  for (const Tensor& vector : vectors) {
    Sizes column;
    for (int dim = 0; dim < shape.size(); ++dim) column.push(std::cmp_equal(dim, all.size()) ? shape[dim] : 1);
    const Tensor grid = expand(reshape(vector, column), shape);
    all.push_back(is_cartesian && shape.size() > 1 ? transpose(grid, 0, 1) : grid);
  }
  return all;
}

inline Tensors broadcast_together(Tensors tensors) {
  Tensor frame = zeros({}, DType::boolean);
  for (const Tensor& tensor : tensors) frame = frame | zeros_like(tensor, DType::boolean);
  for (Tensor& tensor : tensors) tensor = expand_as(tensor, frame);
  return tensors;
}

inline Tensor selected_by(const Tensor& x, const Tensor& mask) {
  const Tensors pair = broadcast_together({x, mask});
  return index(flatten(pair[0]), {flatten(pair[1])});
}

inline Tensor scattered_by(const Tensor& x, const Tensor& mask, const Tensor& source) {
  const Tensor flags = flatten(expand_as(mask, x));
  check(sum(flags) <= source.numel(), "masked_scatter: the source has an element for each place of the mask", {});
  const Tensor picked = index_select(pad(flatten(source), {1, 0}), 0, cumsum(flags, 0));
  return view_as(where(flags, picked, flatten(x)), x);
}

WICK_HIDDEN inline constexpr Row layout_rows[] = {
    WICK_ROW_OF(reshape, "view _unsafe_view", "self size", reshape(a(0), a[1].sizes())),
    WICK_ROW_OF(reshape, "view_as", "self other", view_as(a(0), a(1))),
    WICK_ROW_OF(reshape, "unflatten.int", "self dim sizes", unflatten(a(0), a[1].integer(), a[2].sizes())),
    WICK_ROW_OF(reshape, "unsqueeze", "self dim", unsqueeze(a(0), a[1].integer())),
    WICK_ROW_OF(reshape, "squeeze squeeze.dim squeeze.dims", "self dim", squeezed(a(0), a[1])),
    WICK_ROW_OF(reshape, "detach detach_ prim::data", "self", detach(a(0))),
    WICK_ROW_OF(may_copy, "reshape", "self shape", reshape(a(0), a[1].sizes())),
    WICK_ROW_OF(may_copy, "reshape_as", "self other", reshape_as(a(0), a(1))),
    WICK_ROW_OF(may_copy, "flatten.using_ints", "self start_dim end_dim",
                flatten(a(0), a[1].integer(0), a[2].integer(-1))),
    WICK_ROW_OF(may_copy, "contiguous", "self memory_format", a(0)),
    WICK_ROW_OF(view, "permute", "self dims", permute(a(0), a[1].dims())),
    WICK_ROW_OF(view, "transpose.int", "self dim0 dim1", transpose(a(0), a[1].integer(), a[2].integer())),
    WICK_ROW_OF(view, "swapaxes", "self axis0 axis1", transpose(a(0), a[1].integer(), a[2].integer())),
    WICK_ROW_OF(view, "t", "self", t(a(0))),
    WICK_ROW_OF(view, "mT", "self", transpose(a(0), -1, -2)),
    WICK_ROW_OF(view, "numpy_T", "self", np::transpose(a(0))),
    WICK_ROW_OF(view, "movedim.int movedim.intlist moveaxis.int moveaxis.intlist", "self source destination",
                movedim(a(0), a[1].dims(), a[2].dims())),
    WICK_ROW_OF(view, "expand broadcast_to", "self size implicit", expand(a(0), a[1].sizes())),
    WICK_ROW_OF(view, "expand_as", "self other", expand_as(a(0), a(1))),
    WICK_ROW_OF(view, "slice.Tensor", "self dim start end step", sliced(a)),
    WICK_ROW_OF(view, "select.int", "self dim index", select(a(0), a[1].integer(), a[2].size())),
    WICK_ROW_OF(view, "narrow", "self dim start length", narrow(a(0), a[1].integer(), a[2].size(), a[3].size())),
    WICK_ROW_OF(view, "split.Tensor unsafe_split.Tensor", "self split_size dim",
                split(a(0), a[1].size(), a[2].integer(0))),
    WICK_ROW_OF(view, "split split.sizes split_with_sizes", "self split_sizes|split_size dim",
                split(a(0), a[1].size_list(), a[2].integer(0))),
    WICK_ROW_OF(view, "chunk unsafe_chunk", "self chunks dim", chunked(a(0), a[1].integer(), a[2].integer(0))),
    WICK_ROW_OF(view, "unbind.int", "self dim", unbind(a(0), a[1].integer(0))),
    WICK_ROW_OF(view, "unfold", "self dimension size step",
                unfold(a(0), a[1].integer(), a[2].integer(), a[3].integer())),
    WICK_ROW_OF(view, "diagonal", "self offset dim1 dim2",
                diagonal_of(a(0), a[1].integer(0), a[2].integer(0), a[3].integer(1))),
    WICK_ROW_OF(view, "as_strided", "self size stride storage_offset", strided(a)),
    WICK_ROW("alias lift_fresh cpu resolve_conj resolve_neg positive", "self", a[0]),
    WICK_ROW("clone lift_fresh_copy", "self memory_format", a(0)),
    WICK_ROW("to.dtype", "self dtype non_blocking copy memory_format",
             converted(a, dtype_or(a[1], a(0).dtype()), a[3])),
    WICK_ROW("to.prim_dtype", "self dtype non_blocking copy", converted(a, dtype_or(a[1], a(0).dtype()), a[3])),
    WICK_ROW("to.device to.prim_Device", "self device dtype non_blocking copy memory_format",
             converted(a, dtype_or(a[2], a(0).dtype()), a[4])),
    WICK_ROW("to.dtype_layout", "self" WICK_TENSOR_OPTIONS " non_blocking copy memory_format",
             converted(a, dtype_or(a[1], a(0).dtype()), a[6])),
    WICK_ROW("to.other type_as", "self other non_blocking copy memory_format", converted(a, a(1).dtype(), a[3])),
    WICK_ROW("_to_copy", "self" WICK_TENSOR_OPTIONS " non_blocking memory_format", typed(a, 1)),
    WICK_ROW("copy", "self src non_blocking", expand_as(tensor_of(a[1].operand(), a(0).dtype(), {}), a(0))),
    WICK_ROW("fill.Scalar fill.Tensor", "self value", full_like(a(0), a[1].scalar())),
    WICK_ROW("zero", "self", zeros_like(a(0))),
    WICK_ROW("cat concat concatenate", "tensors dim", cat(a[0].tensors(), a[1].integer(0))),
    WICK_ROW("stack", "tensors dim", stack(a[0].tensors(), a[1].integer(0))),
    WICK_ROW("repeat", "self repeats", repeat(a(0), a[1].sizes())),
    WICK_ROW("tile", "self dims", tile(a(0), a[1].sizes())),
    WICK_ROW("repeat_interleave.self_int", "self repeats dim output_size",
             repeat_interleave(a(0), a[1].size(), a[2].maybe_integer())),
    WICK_ROW(
        "repeat_interleave.self_Tensor", "self repeats dim output_size",
        repeat_interleave(
            a(0), a(1), a[2].maybe_integer(),
            a[3] ? a[3].size() : Datum{sum(expand(a(1), {a[2] ? a(0).size(a[2].integer()) : a(0).numel()}))}.size())),
    WICK_ROW(
        "repeat_interleave.Tensor", "repeats output_size",
        repeat_interleave(arange(a(0).size(0), a(0).dtype()), a(0), 0, a[1] ? a[1].size() : Datum{sum(a(0))}.size())),
    WICK_ROW("roll", "self shifts dims", roll(a(0), a[1].sizes(), a[2].dims())),
    WICK_ROW("flip", "self dims", flip(a(0), a[1].dims())),
    WICK_ROW("tril", "self diagonal", tril(a(0), a[1].size(0))),
    WICK_ROW("triu", "self diagonal", triu(a(0), a[1].size(0))),
    WICK_ROW("pad", "self pad mode value", pad(a(0), a[1].sizes(), a[2].text("constant"), a[3].scalar(0))),
    WICK_ROW("constant_pad_nd", "self pad value", pad(a(0), a[1].sizes(), "constant", a[2].scalar(0))),
    WICK_ROW("reflection_pad1d reflection_pad2d reflection_pad3d", "self padding", pad(a(0), a[1].sizes(), "reflect")),
    WICK_ROW("replication_pad1d replication_pad2d replication_pad3d", "self padding",
             pad(a(0), a[1].sizes(), "replicate")),
    WICK_ROW("pixel_shuffle", "self upscale_factor", pixel_shuffle(a(0), a[1].integer())),
    WICK_ROW("pixel_unshuffle", "self downscale_factor", pixel_unshuffle(a(0), a[1].integer())),
    WICK_ROW("channel_shuffle", "self groups", flatten(transpose(unflatten(a(0), 1, {a[1].size(), -1}), 1, 2), 1, 2)),
    WICK_ROW_OF(strided, "meshgrid meshgrid.indexing", "tensors indexing",
                grids(a[0].tensors(), a[1].text("ij") == "xy")),
    WICK_ROW_OF(strided, "broadcast_tensors", "tensors", broadcast_together(a[0].tensors())),
    WICK_ROW("slice_scatter", "self src dim start end step",
             slice_scatter(a(0), a(1), a[2].integer(0), a[3].maybe_size(), slice_end(a[4]), a[5].integer(1))),
    WICK_ROW("select_scatter", "self src dim index", select_scatter(a(0), a(1), a[2].integer(), a[3].size())),
    WICK_ROW("embedding", "weight indices padding_idx scale_grad_by_freq sparse",
             embedding(a(0), a(1), a[2].integer(-1))),
    WICK_ROW("index_select", "self dim index", index_select(a(0), a[1].integer(), a(2))),
    WICK_ROW("gather", "self dim index sparse_grad", gather(a(0), a[1].integer(), a(2))),
    WICK_ROW("scatter.src", "self dim index src", scatter(a(0), a[1].integer(), a(2), a(3))),
    WICK_ROW("scatter.value", "self dim index value", scatter(a(0), a[1].integer(), a(2), a[3].scalar())),
    WICK_ROW("scatter_add", "self dim index src", scatter_add(a(0), a[1].integer(), a(2), a(3))),
    WICK_ROW("index_copy", "self dim index source", index_copy(a(0), a[1].integer(), a(2), a(3))),
    WICK_ROW("index_add", "self dim index source alpha", index_add(a(0), a[1].integer(), a(2), a(3), a[4].scalar(1))),
    WICK_ROW_OF(strided, "index.Tensor index.Tensor_hacked_twin _unsafe_index.Tensor", "self indices",
                index(a(0), indices_of(a[1]))),
    WICK_ROW("index_put index_put.hacked_twin _unsafe_index_put", "self indices values accumulate",
             index_put(a(0), indices_of(a[1]), a(2), a[3].flag())),
    WICK_ROW_OF(strided, "nonzero", "self", nonzero(a(0))),
    WICK_ROW_OF(strided, "nonzero_numpy where", "self|condition", unbind(nonzero(a(0)), 1)),
    WICK_ROW("masked_select", "self mask", selected_by(a(0), a(1))),
    WICK_ROW("masked_scatter", "self mask source", scattered_by(a(0), a(1), a(2))),
    WICK_ROW("one_hot", "self num_classes",
             one_hot(a(0), word_of(a[1].size(-1)) == -1 ? Datum{amax(a(0)) + 1}.size() : a[1].size())),
};

/// `arange`, whose `dtype` is argument `count`.
inline Tensor range_of(const Call& a, std::size_t count) {
  const Datum start = count > 1 ? a[0] : 0;
  const Datum& end = a[count > 1 ? 1 : 0];
  const Datum step = count > 2 && a[2] ? a[2] : 1;
  if (is_whole(start) && is_whole(end) && is_whole(step))
    return arange(start.size(), end.size(), step.integer(), dtype_or(a[count], DType::i64));
  const DType dtype = dtype_or(a[count], DType::f32);
  if (is_whole(end) && is_symbolic(end) && start.real() == 0 && step.real() == 1) return arange(end.size(), dtype);
  return arange(start.real(), end.real(), step.real(), dtype);
}

/// `torch.tensor` of a number or of nested lists.
inline Tensor literal(const Datum& value, int depth = 0) {
  if (!value.is_list()) return tensor_of(value.scalar(), value.scalar().dtype(), {});
  if (depth == max_rank) refuse("a tensor has at most ", max_rank, " dimensions");
  Tensors rows;
  for (const Datum& item : value.items()) rows.push_back(literal(item, depth + 1));
  return rows.empty() ? zeros({0}, DType::f64) : stack(rows);
}

inline Tensor tensor_from(const Call& a) {
  if (a[0].is_tensor()) return typed(a, 1);
  const Tensor wide = literal(a[0]);
  return to(wide, dtype_or(a[1], wide.dtype() == DType::f64 ? DType::f32 : wide.dtype()));
}

// What PyTorch leaves uninitialised is zero.
WICK_HIDDEN inline constexpr Row factory_rows[] = {
    WICK_ROW("zeros empty.memory_format", "size" WICK_TENSOR_OPTIONS " memory_format",
             zeros(a[0].sizes(), dtype_or(a[1], DType::f32))),
    WICK_ROW_OF(strided, "empty_strided empty_permuted", "size stride|physical_layout" WICK_TENSOR_OPTIONS,
                zeros(a[0].sizes(), dtype_or(a[2], DType::f32))),
    WICK_ROW("ones", "size" WICK_TENSOR_OPTIONS, ones(a[0].sizes(), dtype_or(a[1], DType::f32))),
    WICK_ROW("full", "size fill_value" WICK_TENSOR_OPTIONS, full(a[0].sizes(), a[1].scalar(), maybe_dtype(a[2]))),
    WICK_ROW("scalar_tensor", "s" WICK_TENSOR_OPTIONS, full({}, a[0].scalar(), dtype_or(a[1], DType::f32))),
    WICK_ROW("zeros_like empty_like", "self" WICK_TENSOR_OPTIONS " memory_format", zeros_like(a(0), maybe_dtype(a[1]))),
    WICK_ROW("ones_like", "self" WICK_TENSOR_OPTIONS " memory_format", ones_like(a(0), maybe_dtype(a[1]))),
    WICK_ROW("full_like", "self fill_value" WICK_TENSOR_OPTIONS " memory_format",
             full_like(a(0), a[1].scalar(), maybe_dtype(a[2]))),
    WICK_ROW("new_zeros new_empty", "self size" WICK_TENSOR_OPTIONS, zeros(a[1].sizes(), dtype_or(a[2], a(0).dtype()))),
    WICK_ROW("new_ones", "self size" WICK_TENSOR_OPTIONS, ones(a[1].sizes(), dtype_or(a[2], a(0).dtype()))),
    WICK_ROW("new_full", "self size fill_value" WICK_TENSOR_OPTIONS,
             full(a[1].sizes(), a[2].scalar(), dtype_or(a[3], a(0).dtype()))),
    WICK_ROW("arange", "end" WICK_TENSOR_OPTIONS, range_of(a, 1)),
    WICK_ROW("arange.start", "start end" WICK_TENSOR_OPTIONS, range_of(a, 2)),
    WICK_ROW("arange.start_step", "start end step" WICK_TENSOR_OPTIONS, range_of(a, 3)),
    WICK_ROW("linspace", "start end steps" WICK_TENSOR_OPTIONS,
             linspace(a[0].scalar(), a[1].scalar(), a[2].size(100), dtype_or(a[3], DType::f32))),
    WICK_ROW("eye", "n" WICK_TENSOR_OPTIONS, eye(a[0].size(), dtype_or(a[1], DType::f32))),
    WICK_ROW("eye.m", "n m" WICK_TENSOR_OPTIONS, eye(a[0].size(), a[1].size(), dtype_or(a[2], DType::f32))),
    WICK_ROW("tensor tensor.int tensor.float tensor.bool as_tensor as_tensor.list as_tensor.int as_tensor.float",
             "data dtype device requires_grad", tensor_from(a)),
    WICK_ROW("prim::NumToTensor.Scalar prim::NumToTensor.bool", "a",
             (a[0].is_size() ? a.run.remember(a[0].size()) : void(), literal(a[0]))),
    WICK_ROW_OF(random, "rand", "size" WICK_TENSOR_OPTIONS,
                rand(a[0].sizes(), a.run.generator(), dtype_or(a[1], DType::f32))),
    WICK_ROW_OF(random, "randn", "size" WICK_TENSOR_OPTIONS,
                randn(a[0].sizes(), a.run.generator(), dtype_or(a[1], DType::f32))),
    WICK_ROW_OF(random, "rand_like", "self" WICK_TENSOR_OPTIONS " memory_format",
                rand_like(typed(a, 1), a.run.generator())),
    WICK_ROW_OF(random, "randn_like", "self" WICK_TENSOR_OPTIONS " memory_format",
                randn_like(typed(a, 1), a.run.generator())),
    WICK_ROW_OF(random, "bernoulli", "self generator", bernoulli(a(0), a.run.generator())),
    WICK_ROW_OF(random, "bernoulli.p", "self p generator",
                bernoulli(full_like(a(0), a[1].real(0.5)), a.run.generator())),
    WICK_ROW_OF(random, "native_dropout", "input p train",
                Data{dropout(a(0), a[1].real(), a[2].flag(true), a.run.generator()), Datum{}}),
};

}  // namespace wick::detail::importer::aten
WICK_END_COMPACT
