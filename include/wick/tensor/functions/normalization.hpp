// Operators that rescale values by statistics of their own.
#pragma once

#include <wick/tensor/functions/factory.hpp>
#include <wick/tensor/functions/shape.hpp>

namespace wick {
namespace detail {

constexpr Tensor bind_along(Primitive op, const Input& x, i64 dim) {
  const int along = wrap_dim(x, dim, name_of(op));
  if (x->dim() > 0) return bind(op, x.where, {x}, {along});
  return reshape({bind(op, x.where, {reshape(x, {1})}, {0}), x.where}, {});
}

/// A primitive can leave out only its last operands, so a bias without a weight gets a weight of ones.
constexpr std::optional<Tensor> weight_for(const OptionalInput& weight, const OptionalInput& bias, Location where) {
  if (weight) return *weight;
  if (bias) return ones_like({*bias, where});
  return std::nullopt;
}

constexpr void require_epsilon(const Input& x, double eps) {
  if (eps < 0) reject(*x, {}, "eps cannot be negative: ", eps);
}

/// Normalises by running statistics. `measures` says that the caller was asked to use the input's as well.
constexpr Tensor use_running_statistics(const Input& x, const OptionalInput& weight, const OptionalInput& bias,
                                        const OptionalInput& mean, const OptionalInput& variance, bool measures,
                                        double eps) {
  require_epsilon(x, eps);
  if (measures)
    reject(*x, {}, "a function cannot update running statistics: leave them out, or use the layer, which does");
  else if (!mean || !variance)
    reject(*x, {}, "needs running_mean and running_var, unless it uses the input's statistics");
  if (measures || !mean || !variance) return *x;
  return bind(Op::batch_norm, x.where, {x, mean, variance, weight_for(weight, bias, x.where), bias}, {eps});
}

/// Normalises by the batch's statistics, and also gives them: (result, mean, uncorrected variance).
constexpr std::array<Tensor, 3> use_batch_statistics(const Input& x, const OptionalInput& weight,
                                                     const OptionalInput& bias, double eps) {
  const Composite composite{"batch_norm", x};
  require_epsilon(x, eps);
  return bind_many<3>(Op::batch_norm_training, x.where, {x, weight_for(weight, bias, x.where), bias}, {eps});
}

/// How many values each channel of [batch, channels, ...] has.
constexpr Size values_per_channel(const Tensor& x) {
  Size count = x.size(0);
  for (int dim = 2; dim < x.dim(); ++dim) count *= x.size(dim);
  return count;
}

}  // namespace detail

constexpr Tensor softmax(detail::Input x, detail::Integer dim) {
  return detail::bind_along(detail::Op::softmax, x, dim);
}
constexpr Tensor log_softmax(detail::Input x, detail::Integer dim) {
  return detail::bind_along(detail::Op::log_softmax, x, dim);
}

/// Normalises over the last dimensions, whose sizes are `normalized_shape`, as are those of `weight` and `bias`.
constexpr Tensor layer_norm(detail::Input x, const detail::Sizes& normalized_shape, detail::OptionalInput weight = {},
                            detail::OptionalInput bias = {}, double eps = 1e-5) {
  if (bias && !weight) return layer_norm(x, normalized_shape, ones(normalized_shape, x->dtype(), x.where), bias, eps);
  return detail::bind(detail::Op::layer_norm, x.where, {x, weight, bias}, {eps}, normalized_shape);
}

/// Divides by the root mean square of the last dimensions. Without `eps`, that of the element type is used.
constexpr Tensor rms_norm(detail::Input x, const detail::Sizes& normalized_shape, detail::OptionalInput weight = {},
                          std::optional<double> eps = {}) {
  const double least =
      x->dtype() == DType::f64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  return detail::bind(detail::Op::rms_norm, x.where, {x, weight}, {eps.value_or(least)}, normalized_shape);
}

/// Normalises each of `num_groups` groups of channels in each item of [batch, channels, ...].
constexpr Tensor group_norm(detail::Input x, detail::Integer num_groups, detail::OptionalInput weight = {},
                            detail::OptionalInput bias = {}, double eps = 1e-5) {
  for (int dim = 2; dim < x->dim(); ++dim) {
    constexpr char rule[] = "each channel needs at least one value";
    if (x->size(dim).is_symbolic()) detail::record_at_most(1, x->size(dim), rule, {"group_norm", x.where});
    else if (x->size(dim) == 0) detail::reject(*x, {"group_norm", x.where}, rule, ": ", detail::raw_shape(*x));
  }
  return detail::bind(detail::Op::group_norm, x.where, {x, detail::weight_for(weight, bias, x.where), bias},
                      {eps, num_groups});
}

/// Normalises each channel in each item of [batch, channels, ...], by its own statistics or by the running ones.
///
/// As in `torch.instance_norm`, and unlike `torch.nn.functional`, the weight and bias come before the statistics.
constexpr Tensor instance_norm(detail::Input x, detail::OptionalInput weight = {}, detail::OptionalInput bias = {},
                               detail::OptionalInput running_mean = {}, detail::OptionalInput running_var = {},
                               detail::Flag use_input_stats = true, double /*momentum*/ = 0.1, double eps = 1e-5) {
  const detail::Composite composite{"instance_norm", x};
  if (!use_input_stats || running_mean || running_var)
    return detail::use_running_statistics(x, weight, bias, running_mean, running_var, use_input_stats, eps);
  return detail::bind(detail::Op::instance_norm, x.where, {x, detail::weight_for(weight, bias, x.where), bias}, {eps});
}

/// Normalises each channel of [batch, channels, ...] by the running statistics. With `training` it uses the batch's,
/// and then takes no running ones.
///
/// As in `torch.batch_norm`, and unlike `torch.nn.functional`, the weight and bias come before the statistics.
constexpr Tensor batch_norm(detail::Input x, detail::OptionalInput weight, detail::OptionalInput bias,
                            detail::OptionalInput running_mean, detail::OptionalInput running_var,
                            detail::Flag training = false, double /*momentum*/ = 0.1, double eps = 1e-5) {
  const detail::Composite composite{"batch_norm", x};
  if (!training || running_mean || running_var)
    return detail::use_running_statistics(x, weight, bias, running_mean, running_var, training, eps);
  return detail::use_batch_statistics(x, weight, bias, eps)[0];
}

}  // namespace wick
