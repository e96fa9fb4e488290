// Activation functions that are not plain maths.
#pragma once

#include <wick/tensor/functions/clamp.hpp>
#include <wick/tensor/functions/slicing.hpp>

namespace wick {
namespace detail {

/// Applies an activation function, whose settings must fit in the element type. They are reals.
constexpr Tensor bind_tuned(Primitive op, const Input& x, std::initializer_list<Word> settings) {
  for (const Word& setting : settings)
    if (x->dtype() == DType::f32) require_fits(std::bit_cast<double>(setting.bits), DType::f32, {name_of(op), x.where});
  return bind(op, x.where, {x}, settings);
}

}  // namespace detail

/// `approximate` is "none" or "tanh".
constexpr Tensor gelu(detail::Input x, std::string_view approximate = "none") {
  if (approximate == "tanh") return detail::bind(detail::Op::gelu_tanh, x.where, {x});
  if (approximate != "none")
    detail::reject(*x, {"gelu", x.where}, "approximate is \"none\" or \"tanh\", not \"", approximate, '"');
  return detail::bind(detail::Op::gelu, x.where, {x});
}

constexpr Tensor silu(detail::Input x) { return detail::bind(detail::Op::silu, x.where, {x}); }

constexpr Tensor mish(detail::Input x) { return detail::bind(detail::Op::mish, x.where, {x}); }
constexpr Tensor hardsigmoid(detail::Input x) { return detail::bind(detail::Op::hardsigmoid, x.where, {x}); }
constexpr Tensor hardswish(detail::Input x) { return detail::bind(detail::Op::hardswish, x.where, {x}); }

constexpr Tensor leaky_relu(detail::Input x, double negative_slope = 0.01) {
  return detail::bind_tuned(detail::Op::leaky_relu, x, {negative_slope});
}

/// `scale * x` where `x` is positive, and `scale * alpha * (exp(input_scale * x) - 1)` elsewhere.
constexpr Tensor elu(detail::Input x, double alpha = 1, double scale = 1, double input_scale = 1) {
  return detail::bind_tuned(detail::Op::elu, x, {alpha, scale, input_scale});
}
constexpr Tensor selu(detail::Input x) {
  const detail::Composite composite{"selu", x};
  return elu(x, 1.6732632423543772, 1.0507009873554805);
}

/// `log(1 + exp(beta * x)) / beta`, or `x` itself where `beta * x` is above `threshold`.
constexpr Tensor softplus(detail::Input x, double beta = 1, const double& threshold = 20) {
  return detail::bind_tuned(detail::Op::softplus, x, {beta, threshold});
}
constexpr Tensor log_sigmoid(detail::Input x) {
  const detail::Composite composite{"log_sigmoid", x};
  // Where the result underflows, PyTorch's zero has no sign.
  return softplus(x, -1, detail::math::infinity) + 0;
}
/// The name that torch.nn.functional has for it.
constexpr Tensor logsigmoid(detail::Input x) { return log_sigmoid(x); }

/// A clamp that keeps the element type: for integers, the bounds lose their fractions.
constexpr Tensor hardtanh(detail::Input x, double min_val = -1, double max_val = 1) {
  const detail::Composite composite{"hardtanh", x};
  if (min_val > max_val) detail::reject(*x, {}, "min_val ", min_val, " is above max_val ", max_val);
  if (x->dtype() == DType::boolean) detail::reject(*x, {}, "is not defined on bool");
  if (detail::is_floating(x->dtype())) return detail::bind_tuned(detail::Op::hardtanh, x, {min_val, max_val});
  for (const double bound : {min_val, max_val}) detail::require_fits(bound, DType::i64, {"hardtanh", x.where});
  return clamp(x, detail::Number{min_val}.as<detail::i64>(), detail::Number{max_val}.as<detail::i64>());
}
constexpr Tensor relu6(detail::Input x) {
  const detail::Composite composite{"relu6", x};
  return hardtanh(x, 0, 6);
}

/// A leaky ReLU whose slopes are `weight`: one for all, or one for each channel, which is dimension 1.
constexpr Tensor prelu(detail::Input x, const Tensor& weight) {
  const detail::Composite composite{"prelu", x};
  const detail::i64 slopes = weight.dim() == 0 ? 1 : detail::raw_shape(weight)[0];
  const detail::i64 channels = x->dim() < 2 ? 1 : detail::raw_shape(*x)[1];
  if (weight.dim() > 1 || (slopes > 1 && channels >= 0 && slopes != channels) || (slopes == 0 && channels > 0))
    detail::reject(*x, {}, "needs one slope, or one for each channel: ", detail::raw_shape(*x), " against weight ",
                   detail::raw_shape(weight));
  detail::Sizes shape;
  for (int dim = 1; dim < x->dim(); ++dim) shape.push(1);
  if (x->dim() > 1) shape[0] = weight.numel();
  const Tensor result = detail::bind(detail::Op::prelu, x.where, {x, reshape(weight, shape)});
  // Where a count is dynamic, this keeps a single channel from being broadcast to several slopes.
  if (channels < 0 || slopes < 0) return reshape(result, x->sizes());
  return result;
}

/// `a * sigmoid(b)`, where `a` and `b` are the halves of `x` along `dim`.
constexpr Tensor glu(detail::Input x, detail::Integer dim = -1) {
  const detail::Composite composite{"glu", x};
  const int along = detail::wrap_dim(x, dim, "glu");
  const detail::i64 size = x->dim() == 0 ? 1 : detail::raw_shape(*x)[along];
  if (size > 0 && size % 2 != 0)
    detail::reject(*x, {}, "dimension ", along, " cannot be halved in ", detail::raw_shape(*x));
  const Size half = x->size(along) / 2;
  const Tensor value = narrow(x, along, 0, half);
  // A dynamic size that turns out odd fails this reshape.
  const Tensor gate = reshape(narrow(x, along, half, x->size(along) - half), value.sizes());
  return value * detail::bind(detail::Op::sigmoid, x.where, {gate});
}

/// The identity unless `train` is set. Training with `p > 0` takes the overload that has a `Generator`.
constexpr Tensor dropout(detail::Input x, double p, detail::Flag train) {
  if (!(p >= 0 && p <= 1)) detail::reject(*x, {"dropout", x.where}, "p must be from 0 to 1, not ", p);
  else if (train && p > 0)
    detail::reject(*x, {"dropout", x.where},
                   "training needs random numbers: pass a wick::Generator member, or use nn::Dropout");
  return *x;
}

}  // namespace wick
