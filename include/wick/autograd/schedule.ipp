#pragma once

#include <numbers>

#include <wick/autograd/schedule.hpp>

namespace wick::detail {

WICK_LAZY_DECL void check_schedule(const optim::LinearLROptions& options) {
  if (!(options.start_factor > 0 && options.start_factor <= 1))
    raise("LinearLR: start_factor must be above 0 and at most 1, not ", options.start_factor);
  if (!(options.end_factor >= 0 && options.end_factor <= 1))
    raise("LinearLR: end_factor must be from 0 to 1, not ", options.end_factor);
  if (options.total_iters < 1) raise("LinearLR: total_iters must be at least 1, not ", options.total_iters);
}

WICK_LAZY_DECL void check_schedule(const optim::StepLROptions& options) {
  if (options.step_size < 1) raise("StepLR: step_size must be at least 1, not ", options.step_size);
  if (!(options.gamma >= 0)) raise("StepLR: gamma must be at least 0, not ", options.gamma);
}

WICK_LAZY_DECL void check_schedule(const optim::CosineAnnealingLROptions& options) {
  if (options.t_max < 1) raise("CosineAnnealingLR: t_max must be at least 1, not ", options.t_max);
  if (!(options.eta_min >= 0)) raise("CosineAnnealingLR: eta_min must be at least 0, not ", options.eta_min);
}

WICK_LAZY_DECL Scalar rate_at(const optim::LinearLROptions& options, const Scalar& base, const Scalar& count) {
  const Scalar share = min(count, Scalar{options.total_iters}) / static_cast<double>(options.total_iters);
  return base * (options.start_factor + (options.end_factor - options.start_factor) * share);
}

WICK_LAZY_DECL Scalar rate_at(const optim::StepLROptions& options, const Scalar& base, const Scalar& count) {
  return base * pow(Scalar{options.gamma}, count / options.step_size);
}

WICK_LAZY_DECL Scalar rate_at(const optim::CosineAnnealingLROptions& options, const Scalar& base, const Scalar& count) {
  const Scalar angle = count * std::numbers::pi / static_cast<double>(options.t_max);
  return options.eta_min + (base - options.eta_min) * (1 + cos(angle)) / 2;
}

}  // namespace wick::detail
