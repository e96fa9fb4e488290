// Loss functions. `reduction` is "mean", "sum" or "none".
#pragma once

#include <wick/tensor/assertion.hpp>
#include <wick/tensor/checks.hpp>
#include <wick/tensor/functions/activation.hpp>
#include <wick/tensor/functions/clamp.hpp>
#include <wick/tensor/functions/indexing.hpp>
#include <wick/tensor/functions/logic.hpp>
#include <wick/tensor/functions/normalization.hpp>
#include <wick/tensor/functions/reduction.hpp>

namespace wick {
namespace detail {

constexpr Tensor reduce_losses(const Tensor& losses, std::string_view reduction) {
  if (!is_floating(losses.dtype())) reject(losses, {}, "needs f32 or f64, not ", losses.dtype());
  if (reduction == "mean") return mean(losses);
  if (reduction == "sum") return sum(losses);
  if (reduction != "none") reject(losses, {}, "reduction is \"mean\", \"sum\" or \"none\", not \"", reduction, '"');
  return losses;
}

/// It is an error, which says `rule`, unless `target` has the shape of `x`, less dimension `without` if that is given.
constexpr void require_target_shape(const Tensor& x, const Tensor& target, const char* rule, int without = max_rank) {
  if (target.dim() != x.dim() - (without < x.dim() ? 1 : 0))
    return reject(x, {}, rule, ": ", raw_shape(x), " against ", raw_shape(target));
  for (int dim = 0; dim < target.dim(); ++dim)
    require_same_size(x, dim < without ? dim : dim + 1, target, dim, rule, {});
}

/// The dimension of the classes in [classes] or [batch, classes, ...], which it checks along with their weights.
constexpr int class_dim(const Tensor& x, const OptionalInput& weight) {
  const int dim = x.dim() > 1 ? 1 : 0;
  if (x.dim() == 0 || !is_floating(x.dtype()))
    reject(x, {}, "needs reals of shape [classes] or [batch, classes, ...], not ", content_of(x).type);
  else if (weight && (weight->dim() != 1 || weight->dtype() != x.dtype()))
    reject(x, {}, "the weight is a vector of ", x.dtype(), ", not ", content_of(*weight).type);
  else if (weight) require_same_size(x, dim, *weight, 0, "needs one weight for each class", {});
  return dim;
}

/// `-Σ weight[class] · terms[class]` over dimension `dim`.
constexpr Tensor negated_class_sum(const Tensor& terms, int dim, const OptionalInput& weight) {
  if (!weight) return -sum(terms, dim);
  return -sum(terms * broadcast_along(*weight, dim, terms), dim);
}

/// The loss of log-probabilities against class numbers, of which a share `smoothing` is spread over all classes.
constexpr Tensor class_loss(const Tensor& x, const Tensor& target, const OptionalInput& weight,
                            std::string_view reduction, i64 ignore_index, double smoothing) {
  const int dim = class_dim(x, weight);
  if (target.dtype() != DType::i64 && target.dtype() != DType::u8)
    reject(x, {}, "class numbers are i64 or u8, not ", target.dtype());
  if (x.dim() == 1 && target.dim() == 1)
    return class_loss(x, reshape(target, {}), weight, reduction, ignore_index, smoothing);
  require_target_shape(x, target, "the target has the input's shape without the classes", dim);

  const Tensor numbers = target.to(DType::i64);
  const Tensor is_counted = numbers != ignore_index;
  const Tensor classes = where(is_counted, numbers, 0);
  Tensor losses = -reshape(gather(x, dim, unsqueeze(classes, dim)), target.sizes());
  Tensor shares = is_counted.to(x.dtype());
  if (weight) {
    shares *= reshape(index_select(*weight, 0, flatten(classes)), target.sizes());
    losses *= shares;
  }
  if (smoothing > 0) {
    losses *= 1 - smoothing;
    losses += negated_class_sum(x, dim, weight) * (Scalar{smoothing} / Scalar{x.size(dim)});
  }
  losses = where(is_counted, losses, 0);
  if (reduction != "mean") return reduce_losses(losses, reduction);
  const Tensor total = sum(losses);
  return total / sum(shares);
}

/// `error² / (2 · knee)` within `knee` of 0, and `|error| - knee / 2` beyond, both times `slope`.
constexpr Tensor smoothed_distance(const Tensor& error, double knee, double slope) {
  if (!is_floating(error.dtype())) reject(error, {}, "needs f32 or f64, not ", error.dtype());
  const Tensor size = abs(error);
  const Tensor is_far = size >= knee;
  // An infinite error must not reach the square, whose gradient would be 0 times infinity.
  const Tensor near = where(is_far, 0, error);
  const Tensor quadratic = near * (slope / knee / 2) * near;
  return where(is_far, (size - knee / 2) * slope, quadratic);
}

}  // namespace detail

/// `(x - target)²`, where the two broadcast.
constexpr Tensor mse_loss(detail::Input x, const Tensor& target, std::string_view reduction = "mean") {
  const detail::Composite composite{"mse_loss", x};
  return detail::reduce_losses(square(x - target), reduction);
}

/// `|x - target|`, where the two broadcast.
constexpr Tensor l1_loss(detail::Input x, const Tensor& target, std::string_view reduction = "mean") {
  const detail::Composite composite{"l1_loss", x};
  return detail::reduce_losses(abs(x - target), reduction);
}

/// `(x - target)² / 2` up to a distance of `delta`, and linear with the slope `delta` beyond. The two broadcast.
constexpr Tensor huber_loss(detail::Input x, const Tensor& target, std::string_view reduction = "mean",
                            double delta = 1) {
  const detail::Composite composite{"huber_loss", x};
  if (delta > 0) return detail::reduce_losses(detail::smoothed_distance(x - target, delta, delta), reduction);
  detail::reject(*x, {}, "delta must be positive, not ", delta);
  return *x;
}

/// `huber_loss` with a delta of `beta`, divided by `beta`. With a `beta` of 0 it is `l1_loss`.
constexpr Tensor smooth_l1_loss(detail::Input x, const Tensor& target, std::string_view reduction = "mean",
                                double beta = 1) {
  const detail::Composite composite{"smooth_l1_loss", x};
  if (beta > 0) return detail::reduce_losses(detail::smoothed_distance(x - target, beta, 1), reduction);
  if (beta != 0) detail::reject(*x, {}, "beta must be 0 or more, not ", beta);
  return l1_loss(x, target, reduction);
}

/// `target · (log target - x)`, for log-probabilities `x` and probabilities `target`, or their logarithms with
/// `log_target`. The two broadcast. The reduction "batchmean", the sum over `x.size(0)`, gives the mean divergence.
constexpr Tensor kl_div(detail::Input x, const Tensor& target, std::string_view reduction = "mean",
                        detail::Flag log_target = false) {
  const detail::Composite composite{"kl_div", x};
  if (!detail::is_floating(x->dtype()) || !detail::is_floating(target.dtype()))
    detail::reject(*x, {}, "needs f32 or f64, not ", x->dtype(), " and ", target.dtype());
  Tensor losses;
  if (log_target) {
    losses = target - *x;
    losses *= exp(target);
  } else {
    losses = target * log(where(target == 0, 1, target));
    losses = losses - target * *x;
  }
  if (reduction != "batchmean") return detail::reduce_losses(losses, reduction);
  const Tensor total = sum(losses);
  if (x->dim() == 0) return total;
  return total / x->size(0);
}

/// `-weight[target] · x[target]`, for log-probabilities [batch, classes, ...] and class numbers [batch, ...]. The batch
/// may be left out. A target of `ignore_index` counts for nothing, and the mean divides by the others' weights.
constexpr Tensor nll_loss(detail::Input x, const Tensor& target, detail::OptionalInput weight = {},
                          std::string_view reduction = "mean", detail::Integer ignore_index = -100) {
  const detail::Composite composite{"nll_loss", x};
  return detail::class_loss(*x, target, weight, reduction, ignore_index, 0);
}

/// `nll_loss` of the `log_softmax` of logits. A floating target has the shape of `x`, and holds each class's
/// probability. `label_smoothing` is the share of the target that is spread evenly over the classes.
constexpr Tensor cross_entropy(detail::Input x, const Tensor& target, detail::OptionalInput weight = {},
                               std::string_view reduction = "mean", detail::Integer ignore_index = -100,
                               double label_smoothing = 0) {
  const detail::Composite composite{"cross_entropy", x};
  if (!(label_smoothing >= 0 && label_smoothing <= 1))
    detail::reject(*x, {}, "label_smoothing must be from 0 to 1, not ", label_smoothing);
  const int dim = detail::class_dim(*x, weight);
  const Tensor logs = log_softmax(x, dim);
  if (!detail::is_floating(target.dtype()))
    return detail::class_loss(logs, target, weight, reduction, ignore_index, label_smoothing);

  detail::require_target_shape(logs, target, "a floating target holds probabilities, and has the input's shape");
  if (ignore_index >= 0) detail::reject(logs, {}, "ignore_index needs class numbers, not probabilities");
  Tensor wanted = target;
  if (label_smoothing > 0) {
    wanted *= 1 - label_smoothing;
    wanted += Scalar{label_smoothing} / Scalar{x->size(dim)};
  }
  return detail::reduce_losses(detail::negated_class_sum(logs * wanted, dim, weight), reduction);
}

/// `-weight · (target · log x + (1 - target) · log(1 - x))`, for `x` and `target` of one shape and from 0 to 1. As in
/// PyTorch, no logarithm is below -100, and the gradient for `x` is `(x - target) / max(x · (1 - x), 1e-12)`.
constexpr Tensor binary_cross_entropy(detail::Input x, const Tensor& target, detail::OptionalInput weight = {},
                                      std::string_view reduction = "mean") {
  const detail::Composite composite{"binary_cross_entropy", x};
  if (!detail::is_floating(x->dtype()) || target.dtype() != x->dtype())
    detail::reject(*x, {}, "needs one floating type, not ", x->dtype(), " and ", target.dtype());
  detail::require_target_shape(*x, target, "the target has the input's shape");
  const Tensor fixed = detach(x);
  const Tensor is_above = minimum(fixed, target) >= 0;
  check(is_above & (maximum(fixed, target) <= 1), "binary_cross_entropy: every input and target is from 0 to 1",
        x.where);
  // Near 0 and 1 the logarithms are constants, and a term whose value is 0 carries the bounded gradient.
  constexpr double least_variance = 1e-12f;
  const Tensor is_edge = fixed * (1 - fixed) < least_variance;
  const Tensor inner = where(is_edge, 0.5, x);
  const Tensor edge_of_yes = clamp_min(log(fixed), -100);
  const Tensor log_yes = where(is_edge, edge_of_yes, log(inner));
  const Tensor edge_of_no = clamp_min(log1p(-fixed), -100);
  const Tensor log_no = where(is_edge, edge_of_no, log1p(-inner));
  const Tensor edge_slope = where(is_edge, (fixed - target) / least_variance, 0);
  Tensor losses = (target - 1) * log_no;
  losses -= target * log_yes;
  losses += (*x - fixed) * edge_slope;
  if (weight) losses *= *weight;
  detail::require_target_shape(losses, target, "the weight broadcasts to the input's shape");
  return detail::reduce_losses(losses.to(target.dtype()), reduction);
}

/// `-weight · (pos_weight · target · log σ(x) + (1 - target) · log σ(-x))`, without overflow. The target has the shape
/// of `x`, to which the weights broadcast.
constexpr Tensor binary_cross_entropy_with_logits(detail::Input x, const Tensor& target,
                                                  detail::OptionalInput weight = {},
                                                  detail::OptionalInput pos_weight = {},
                                                  std::string_view reduction = "mean") {
  const detail::Composite composite{"binary_cross_entropy_with_logits", x};
  if (!detail::is_floating(target.dtype())) detail::reject(*x, {}, "the target is f32 or f64, not ", target.dtype());
  detail::require_target_shape(*x, target, "the target has the input's shape");
  // With log σ(x) = min(x, 0) + log σ(|x|), no two large terms cancel, in the loss or in its derivatives. `abs` would
  // have no slope at 0.
  const Tensor is_negative = *x < 0;
  Tensor logs = log_sigmoid(where(is_negative, -*x, x));
  Tensor positives = target;
  if (pos_weight) {
    positives *= *pos_weight;
    logs *= positives + (1 - target);
  }
  Tensor losses = where(is_negative, -positives, 1 - target) * *x - logs;
  if (weight) losses *= *weight;
  detail::require_target_shape(losses, target, "the weights broadcast to the input's shape");
  return detail::reduce_losses(losses.to(target.dtype()), reduction);
}

}  // namespace wick
