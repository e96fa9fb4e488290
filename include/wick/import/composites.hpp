// Operators that ATen and ONNX both have, and that wick has no function for.
#pragma once

#include <wick/import/model.hpp>
#include <wick/nn/recurrent_cells.hpp>
#include <wick/tensor/numpy.hpp>
#include <wick/trace/control.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

inline Tensor as_real(const Tensor& x) { return to(x, promote_to_floating(x.dtype())); }

/// In f64, where the cancellation in these formulas costs an f32 nothing.
inline Tensor widened(const Tensor& x, Tensor (*function)(const Tensor&)) {
  return to(function(to(x, DType::f64)), promote_to_floating(x.dtype()));
}

inline Tensor inverse_sinh(const Tensor& given) {
  return widened(given, [](const Tensor& x) {
    const Tensor size = where(x < 0, -x, x);
    const Tensor result =
        where(size > 1e8, log(size) + std::numbers::ln2, log1p(size + size * size / (1 + sqrt(1 + size * size))));
    return where(x < 0, -result, result);
  });
}

inline Tensor inverse_cosh(const Tensor& given) {
  return widened(given, [](const Tensor& x) { return log(x + sqrt(x - 1) * sqrt(x + 1)); });
}

inline Tensor inverse_tanh(const Tensor& given) {
  return widened(given, [](const Tensor& x) { return (log1p(x) - log1p(-x)) / 2; });
}

/// `[channels]` as `[channels, 1, ...]`, to broadcast along dimension 1 of `x`.
inline Tensor per_channel(const Tensor& values, const Tensor& x) {
  Sizes shape{-1};
  for (int dim = 2; dim < x.dim(); ++dim) shape.push(1);
  return reshape(values, shape);
}

inline Dims dims_from(int first, int last) {
  Dims dims;
  for (int dim = first; dim < last; ++dim) dims.push(dim);
  return dims;
}

inline Sizes sizes_from(const Tensor& x, int first, int last) {
  Sizes sizes;
  for (int dim = first; dim < last; ++dim) sizes.push(x.size(dim));
  return sizes;
}

/// One number for each axis, from a list that has that many, one, or none.
template <std::size_t Axes>
PerAxis<Axes> per_axis(const Integers& list, const PerAxis<Axes>& otherwise) {
  if (list.size() > 1 && list.size() != Axes) refuse(list.size(), " numbers do not fit ", Axes, " dimensions");
  PerAxis<Axes> each = otherwise;
  for (std::size_t axis = 0; axis < Axes && !list.empty(); ++axis) each[axis] = Integer{list[axis % list.size()]};
  return each;
}

/// The arguments of a convolution or a pool, with a list for each axis as `per_axis` takes it.
struct Windows {
  Integers kernel{};
  Integers stride{};
  Integers padding{};
  Integers dilation{};
  Integers output_padding{};
};

/// Calls the one of three functions that takes `axes` dimensions.
#define WICK_BY_AXES(axes, name, ...)                                    \
  switch (axes) {                                                        \
    case 1: {                                                            \
      const auto each = per_axis<1>;                                     \
      return name##1d(__VA_ARGS__);                                      \
    }                                                                    \
    case 2: {                                                            \
      const auto each = per_axis<2>;                                     \
      return name##2d(__VA_ARGS__);                                      \
    }                                                                    \
    case 3: {                                                            \
      const auto each = per_axis<3>;                                     \
      return name##3d(__VA_ARGS__);                                      \
    }                                                                    \
    default: refuse(#name " works on 1 to 3 dimensions, not on ", axes); \
  }

inline Tensor convolved(const Tensor& x, const Tensor& weight, OptionalInput bias, const Windows& at, i64 groups) {
  WICK_BY_AXES(weight.dim() - 2, conv, x, weight, bias, each(at.stride, 1), each(at.padding, 0), each(at.dilation, 1),
               groups)
}

inline Tensor deconvolved(const Tensor& x, const Tensor& weight, OptionalInput bias, const Windows& at, i64 groups) {
  WICK_BY_AXES(weight.dim() - 2, conv_transpose, x, weight, bias, each(at.stride, 1), each(at.padding, 0),
               each(at.output_padding, 0), groups, each(at.dilation, 1))
}

inline Tensor max_pooled(int axes, const Tensor& x, const Windows& at, bool ceil_mode) {
  WICK_BY_AXES(axes, max_pool, x, each(at.kernel, 0), each(at.stride, each(at.kernel, 0)), each(at.padding, 0),
               each(at.dilation, 1), ceil_mode)
}

inline Tensor average_pooled(int axes, const Tensor& x, const Windows& at, bool ceil_mode, bool counts_padding) {
  WICK_BY_AXES(axes, avg_pool, x, each(at.kernel, 0), each(at.stride, each(at.kernel, 0)), each(at.padding, 0),
               ceil_mode, counts_padding)
}

#undef WICK_BY_AXES

/// The next state of a `kind` of cell, which is "lstm", "gru", or the nonlinearity of a plain one.
inline Tensors cell_step(std::string_view kind, const Tensor& projected, const Tensors& state, const Tensor& weight,
                         OptionalInput bias) {
  if (state.size() != (kind == "lstm" ? 2U : 1U)) refuse("the state of this cell cannot have ", state.size(), " parts");
  const Tensor from_hidden = linear(state[0], weight, bias);
  if (kind == "gru") return {gru_update(projected, from_hidden, state[0])};
  if (kind != "lstm") return {rnn_update(projected + from_hidden, kind)};
  const auto [h, c] = lstm_update(projected + from_hidden, state[1]);
  return {h, c};
}

/// One layer of a recurrent network in one direction, with PyTorch's order of gates.
struct Sweep {
  /// The next state, from the input's share of the gates and the state, which is h and for an LSTM also c.
  std::function<Tensors(const Tensor& projected, const Tensors& state)> step;
  bool is_reverse = false;

  /// From `projected` [length, batch, gates], gives each step's h, and advances `state`. A sequence whose `lengths`
  /// entry is short keeps its state from there on, and gives zeros.
  Tensor run(Tensor projected, Tensors& state, OptionalInput lengths = {}) const {
    for (Tensor& part : state) part = reshape(part, {projected.size(1), part.size(-1)});
    Tensors inputs{projected};
    if (lengths) inputs.push_back(unsqueeze(unsqueeze(arange(projected.size(0)), 1) < *lengths, 2));
    for (Tensor& input : inputs) input = is_reverse ? flip(input, 0) : input;
    const auto body = [&](const Tensors& carried, const Tensors& slices) {
      Tensors next = step(slices[0], carried);
      const Tensor output = lengths ? where(slices[1], next[0], 0) : next[0];
      for (std::size_t part = 0; lengths && part < next.size(); ++part)
        next[part] = where(slices[1], next[part], carried[part]);
      return std::pair{next, output};
    };
    const auto [last, outputs] = scan(body, state, inputs);
    state = last;
    return is_reverse ? flip(outputs, 0) : outputs;
  }
};

}  // namespace wick::detail::importer
WICK_END_COMPACT
