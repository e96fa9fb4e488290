// ONNX's operators that make, reshape, join and index tensors.
#pragma once

#include <algorithm>

#include <wick/import/onnx/sizes.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

inline Datum shape_of(const Call& a) {
  const Sizes all = a[0].shape();
  const auto position = [&](i64 at) { return std::clamp<i64>(at < 0 ? at + all.size() : at, 0, all.size()); };
  const i64 start = position(integer(a, "start", 0));
  const i64 end = std::max(start, position(integer(a, "end", max_rank)));
  return size_tensor({all.begin() + start, all.begin() + end}, Shape{end - start});
}

inline Tensor reshaped(const Call& a) {
  Sizes shape = a[1].sizes();
  for (int dim = 0; dim < shape.size(); ++dim)
    if (word_of(shape[dim]) == 0 && !flag(a, "allowzero")) shape[dim] = a(0).size(dim);
  return reshape(a(0), shape);
}

inline Tensor flattened(const Call& a) {
  const Sizes sizes = a(0).sizes();
  const i64 axis = integer(a, "axis", 1);
  const int dim = axis == sizes.size() ? sizes.size() : wrap_dim(a(0), axis, "axis");
  return reshape(a(0), {product(sizes, 0, dim), product(sizes, dim, sizes.size())});
}

inline Tensor unsqueezed(const Call& a) {
  const Integers axes = setting(a, "axes", 1).integers();
  const int rank = a(0).dim() + static_cast<int>(std::min<std::size_t>(axes.size(), max_rank + 1));
  Sizes shape;
  int next = 0;
  for (int dim = 0; dim < rank; ++dim)
    shape.push(ranges::count(axes, dim) + ranges::count(axes, dim - rank) > 0 ? 1 : a(0).size(next++));
  return reshape(a(0), shape);
}

/// An axis that is named must have one element, which the reshape checks.
inline Tensor squeezed(const Call& a) {
  const Dims axes = setting(a, "axes", 1).dims();
  if (axes.size() == 0) return squeeze(a(0));
  const i64 dropped = dim_set(a(0), axes, "Squeeze");
  Sizes shape;
  for (int dim = 0; dim < a(0).dim(); ++dim)
    if ((dropped >> dim & 1) == 0) shape.push(a(0).size(dim));
  return reshape(a(0), shape);
}

/// Unlike `expand`, it broadcasts both ways.
inline Tensor expanded(const Tensor& x, const Sizes& wanted) {
  const Tensor raised = with_rank(x, wanted.size());
  Sizes shape = raised.sizes();
  for (int dim = 0; dim < wanted.size(); ++dim) {
    Size& own = shape[shape.size() - wanted.size() + dim];
    if (word_of(own) == 1 || (own.is_symbolic() && word_of(wanted[dim]) != 1)) own = wanted[dim];
    else if (word_of(wanted[dim]) != 1)
      require(either(calculate(Math::eq, own, wanted[dim]), calculate(Math::eq, wanted[dim], 1)),
              "Expand: the shapes broadcast");
  }
  return expand(raised, shape);
}

inline Tensor sliced(const Call& a) {
  const std::vector<Size> starts = a[1].size_list();
  const std::vector<Size> ends = a[2].size_list();
  const Integers axes = a[3].integers();
  const Integers steps = a[4].integers();
  for (const std::size_t count : {ends.size(), a[3] ? axes.size() : ends.size(), a[4] ? steps.size() : ends.size()})
    if (count != starts.size()) refuse("the starts, ends, axes and steps differ in number");
  Tensor x = a(0);
  for (std::size_t index = 0; index < starts.size(); ++index) {
    const i64 dim = a[3] ? axes[index] : static_cast<i64>(index);
    const i64 step = a[4] ? std::clamp(steps[index], -max_elements, max_elements) : 1;
    const auto near = [](const Size& at) {
      return at.is_symbolic() ? at : std::clamp(at.value(), -max_elements, max_elements);
    };
    if (step >= 0) {
      x = slice(x, dim, near(starts[index]), near(ends[index]), step);
    } else {
      // Position p is position -1 - p from the other end. A start before the first element still takes that.
      const Size start = minimum(-1 - near(starts[index]), x.size(dim) - 1);
      x = slice(flip(x, dim), dim, start, -1 - near(ends[index]), -step);
    }
  }
  return x;
}

inline Tensors split_up(const Call& a) {
  const int dim = axis_of(a, 0);
  std::vector<Size> sizes = setting(a, "split", 1).size_list();
  if (sizes.empty() && !a.step.results.empty()) {
    const Size count = a.step.results.size();
    const Size length = (a(0).size(dim) + count - 1) / count;
    for (Size rest = a(0).size(dim); sizes.size() < a.step.results.size(); rest -= sizes.back())
      sizes.push_back(minimum(length, rest));
  }
  return split(a(0), sizes, dim);
}

inline Tensor padded(const Call& a) {
  const std::vector<Size> pads = a[1].size_list();
  const Dims axes = a[3] ? a[3].dims() : dims_from(0, a(0).dim());
  if (std::cmp_not_equal(pads.size(), 2 * axes.size()))
    refuse(pads.size(), " amounts do not fit ", axes.size(), " axes");
  Sizes amounts;
  while (amounts.size() < 2 * a(0).dim()) amounts.push(0);
  for (std::size_t index = 0; const Size& axis : axes) {
    const int place = 2 * (a(0).dim() - 1 - wrap_dim(a(0), axis.value(), "Pad"));
    amounts[place] = pads[index];
    amounts[place + 1] = pads[index++ + pads.size() / 2];
  }
  const std::string_view mode = choice(a, "mode", "constant reflect edge wrap");
  if (mode != "constant") return pad(a(0), amounts, mode == "edge" ? "replicate" : mode == "wrap" ? "circular" : mode);
  if (!a[2] || is_known(a[2])) return pad(a(0), amounts, mode, a[2] && a(2).numel() > 0 ? a[2].scalar() : 0);
  return where(pad(ones_like(a(0), DType::boolean), amounts), pad(a(0), amounts), reshape(a(2), {}));
}

inline Tensor gathered(const Call& a) {
  const int dim = axis_of(a, 0);
  if (a[1].shape().size() == 0 && (is_known(a[1]) || a[1].is_size_tensor())) return select(a(0), dim, a[1].size());
  // The reader has seen that this is PyTorch's embedding, to which a negative index is an error.
  if (a.attribute("is_embedding")) return embedding(a(0), a(1));
  std::vector<OptionalInput> indices(static_cast<std::size_t>(dim));
  indices.emplace_back(a(1));
  return index(a(0), indices);
}

inline Tensor gathered_by_rows(const Call& a) {
  const i64 batches = integer(a, "batch_dims", 0);
  Tensors columns;
  for (int dim = 0; dim < batches; ++dim) {
    Tensor column = arange(a(1).size(dim));
    while (column.dim() < a(1).dim() - 1 - dim) column = unsqueeze(column, -1);
    columns.push_back(column);
  }
  for (const Tensor& column : unbind(a(1), -1)) columns.push_back(column);
  return index(a(0), columns);
}

inline Tensor scattered(const Call& a) {
  const int dim = axis_of(a, 0);
  const Tensor positions = from_start(a(1), a(0).size(dim));
  if (choice(a, "reduction", "none add") == "add") return scatter_add(a(0), dim, positions, a(2));
  return scatter(a(0), dim, positions, a(2));
}

inline Tensor compressed(const Call& a) {
  const Tensor positions = flatten(nonzero(a(1)));
  return a.attribute("axis") ? index_select(a(0), axis_of(a, 0), positions) : index_select(flatten(a(0)), 0, positions);
}

inline Tensor one_hot_of(const Call& a) {
  const Size depth = is_integer(a[1].dtype()) || a[1].is_size_tensor() ? a[1].size() : truncated(a[1].scalar()).size();
  const Tensor is_hot = unsqueeze(from_start(a(0), depth), -1) == arange(depth);
  return movedim(where(is_hot, a(2)[1], a(2)[0]), -1, integer(a, "axis", -1));
}

inline Tensor range_of(const Call& a) {
  const DType dtype = a[0].dtype();
  if (as_sizes(a[0]) && as_sizes(a[1]) && as_sizes(a[2]) && is_known(a[2])) {
    const auto size = [&](std::size_t index) { return Datum{*as_sizes(a[index])}.size(); };
    const i64 step = size(2).value();
    return arange(size(0), step > 0 ? maximum(size(0), size(1)) : minimum(size(0), size(1)), step, dtype);
  }
  const Tensor span = to(a(1), DType::f64) - to(a(0), DType::f64);
  const Size count = Datum{to(relu(ceil(span / to(a(2), DType::f64))), DType::i64)}.size();
  return arange(count, dtype) * reshape(a(2), {}) + reshape(a(0), {});
}

inline Tensor filled(const Call& a) {
  const Datum& value = a.attribute("value");
  return value ? full(a[0].sizes(), value.scalar(), value.dtype()) : zeros(a[0].sizes());
}

inline Tensor identity_like(const Call& a) {
  const Tensor offsets = arange(a(0).size(1)) - unsqueeze(arange(a(0).size(0)), 1);
  return to(offsets == integer(a, "k", 0), dtype_or(a.attribute("dtype"), a(0).dtype()));
}

/// In the mode DCR, the channels are the fastest of what is moved. In CRD they are the slowest, as in PyTorch.
inline Tensor regrouped(const Call& a, const Tensor& x, bool to_pytorch) {
  const Size cell = Size{integer(a, "blocksize", 1)} * integer(a, "blocksize", 1);
  if (choice(a, "mode", "DCR CRD") == "CRD") return x;
  return flatten(transpose(unflatten(x, 1, to_pytorch ? Sizes{cell, -1} : Sizes{-1, cell}), 1, 2), 1, 2);
}

inline Tensor reversed_sequences(const Call& a) {
  const Dims axes{integer(a, "batch_axis", 1), integer(a, "time_axis", 0)};
  const Tensor x = movedim(a(0), axes, {0, 1});
  const Tensor steps = arange(x.size(1));
  const Tensor lengths = unsqueeze(a(1), 1);
  const Tensor rows = unsqueeze(arange(x.size(0)), 1);
  return movedim(index(x, {rows, where(steps < lengths, lengths - 1 - steps, steps)}), {0, 1}, axes);
}

inline Tensor drawn(const Call& a, const Sizes& shape, DType otherwise, bool is_normal) {
  const DType dtype = dtype_or(a.attribute("dtype"), otherwise);
  if (is_normal) return randn(shape, a.run.generator(), dtype) * real(a, "scale", 1) + real(a, "mean", 0);
  return rand(shape, a.run.generator(), dtype) * (real(a, "high", 1) - real(a, "low", 0)) + real(a, "low", 0);
}

inline Data with_item(Data items, const Datum& item, const Datum& position) {
  const i64 at = position.integer(std::ssize(items));
  items.insert(at == std::ssize(items) ? items.end() : items.begin() + (&item_at(items, at) - items.data()), item);
  return items;
}

inline Tensors split_to_sequence(const Call& a) {
  const int dim = axis_of(a, 0);
  if (!a[1]) return flag(a, "keepdims", true) ? split(a(0), 1, dim) : unbind(a(0), dim);
  return a[1].shape().size() == 0 ? split(a(0), a[1].size(), dim) : split(a(0), a[1].size_list(), dim);
}

WICK_HIDDEN inline constexpr Row layout_rows[] = {
    WICK_ROW_OF(control, "Shape", "start end", shape_of(a)),
    WICK_ROW_OF(control, "Size", "", size_tensor({product(a[0].shape(), 0, a[0].shape().size())}, {})),
    WICK_ROW_OF(control, "Identity", "", a[0]),
    WICK_ROW_OF(movement, "Reshape", "allowzero", reshaped(a)),
    WICK_ROW_OF(movement, "Flatten", "axis", flattened(a)),
    WICK_ROW_OF(movement, "Unsqueeze", "axes", unsqueezed(a)),
    WICK_ROW_OF(movement, "Squeeze", "axes", squeezed(a)),
    WICK_ROW_OF(movement, "Transpose", "perm",
                a.attribute("perm") ? permute(a(0), a.attribute("perm").dims()) : np::transpose(a(0))),
    WICK_ROW_OF(movement, "Expand", "", expanded(a(0), a[1].sizes())),
    WICK_ROW_OF(movement, "Tile", "", repeat(a(0), a[1].sizes())),
    WICK_ROW_OF(movement, "Slice", "", sliced(a)),
    WICK_ROW_OF(movement, "Split", "axis split num_outputs", split_up(a)),
    WICK_ROW_OF(movement, "Concat", "axis",
                a.inputs.size() == 1 ? a(0) : cat(Datum{a.inputs}.tensors(), integer(a, "axis", 0))),
    WICK_ROW_OF(movement, "Gather", "axis", gathered(a)),
    WICK_ROW("GatherElements", "axis", gather(a(0), axis_of(a, 0), from_start(a(1), a(0).size(axis_of(a, 0))))),
    WICK_ROW("GatherND", "batch_dims", gathered_by_rows(a)),
    WICK_ROW("ScatterElements Scatter", "axis reduction", scattered(a)),
    WICK_ROW("ScatterND", "reduction",
             index_put(a(0), unbind(a(1), -1), a(2), choice(a, "reduction", "none add") == "add")),
    WICK_ROW("Pad", "mode", padded(a)),
    WICK_ROW("Trilu", "upper", flag(a, "upper", true) ? triu(a(0), a[1].size(0)) : tril(a(0), a[1].size(0))),
    WICK_ROW("NonZero", "", t(nonzero(a(0)))),
    WICK_ROW("Compress", "axis", compressed(a)),
    WICK_ROW("OneHot", "axis", one_hot_of(a)),
    WICK_ROW("Range", "stash_type", range_of(a)),
    WICK_ROW("ConstantOfShape", "value", filled(a)),
    WICK_ROW("EyeLike", "dtype k", identity_like(a)),
    WICK_ROW("DepthToSpace", "blocksize mode", pixel_shuffle(regrouped(a, a(0), true), integer(a, "blocksize", 1))),
    WICK_ROW("SpaceToDepth", "blocksize mode", regrouped(a, pixel_unshuffle(a(0), integer(a, "blocksize", 1)), false)),
    WICK_ROW("ReverseSequence", "batch_axis time_axis", reversed_sequences(a)),
    WICK_ROW_OF(random, "RandomNormal", "dtype mean scale shape",
                drawn(a, a.attribute("shape").sizes(), DType::f32, true)),
    WICK_ROW_OF(random, "RandomUniform", "dtype low high shape",
                drawn(a, a.attribute("shape").sizes(), DType::f32, false)),
    WICK_ROW_OF(random, "RandomNormalLike", "dtype mean scale", drawn(a, a(0).sizes(), a(0).dtype(), true)),
    WICK_ROW_OF(random, "RandomUniformLike", "dtype low high", drawn(a, a(0).sizes(), a(0).dtype(), false)),
    // A sequence is a list whose length is known while tracing.
    WICK_ROW_OF(control, "SequenceEmpty", "dtype", Data{}),
    WICK_ROW_OF(control, "SequenceConstruct", "", a.inputs),
    WICK_ROW_OF(control, "SequenceInsert", "", with_item(a[0].items(), a[1], a[2])),
    WICK_ROW_OF(control, "SequenceAt", "", item_at(a[0].items(), a[1].integer())),
    WICK_ROW_OF(control, "SequenceLength", "", size_tensor({a[0].items().size()}, {})),
    WICK_ROW("SplitToSequence", "axis keepdims", split_to_sequence(a)),
    WICK_ROW("ConcatFromSequence", "axis new_axis",
             (flag(a, "new_axis") ? stack : cat)(a[0].tensors(), integer(a, "axis", 0))),
};

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
