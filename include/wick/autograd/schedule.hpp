// Learning-rate schedules, with the values of torch.optim.lr_scheduler.
//
// A schedule is a module whose count of steps is an attribute, so it is compiled into a training step and saved with
// it. Each rate is computed from that count and the first rate, never from the rate before it.
#pragma once

#include <wick/autograd/optim.hpp>

namespace wick {
namespace optim {

struct LinearLROptions {
  double start_factor = 1.0 / 3;
  double end_factor = 1;
  std::int64_t total_iters = 5;
};

struct StepLROptions {
  std::int64_t step_size = 0;  ///< It must be given.
  double gamma = 0.1;
};

struct CosineAnnealingLROptions {
  std::int64_t t_max = 0;  ///< It must be given.
  double eta_min = 0;
};

template <class First, class Second>
struct SequentialLROptions {
  First first{};
  Second second{};
  std::int64_t milestone = 0;  ///< The step at which `second` starts. It must be given.
};

}  // namespace optim

namespace detail {

WICK_LAZY_DECL void check_schedule(const optim::LinearLROptions& options);
WICK_LAZY_DECL void check_schedule(const optim::StepLROptions& options);
WICK_LAZY_DECL void check_schedule(const optim::CosineAnnealingLROptions& options);

template <class First, class Second>
void check_schedule(const optim::SequentialLROptions<First, Second>& options) {
  check_schedule(options.first);
  check_schedule(options.second);
  if (options.milestone < 1) raise("SequentialLR: milestone must be at least 1, not ", options.milestone);
}

/// The learning rate after `count` steps.
WICK_LAZY_DECL Scalar rate_at(const optim::LinearLROptions& options, const Scalar& base, const Scalar& count);
WICK_LAZY_DECL Scalar rate_at(const optim::StepLROptions& options, const Scalar& base, const Scalar& count);
WICK_LAZY_DECL Scalar rate_at(const optim::CosineAnnealingLROptions& options, const Scalar& base, const Scalar& count);

template <class First, class Second>
Scalar rate_at(const optim::SequentialLROptions<First, Second>& options, const Scalar& base, const Scalar& count) {
  // Each sees only counts of its own range, so the rate that is multiplied by 0 is finite.
  const Scalar early = min(count, Scalar{options.milestone});
  const Scalar first = rate_at(options.first, base, early);
  const Scalar second = rate_at(options.second, base, count - early);
  const Scalar is_early = count < options.milestone;
  return first * is_early + second * (1 - is_early);
}

template <class Curve>
class Schedule {
 public:
  using Options = Curve;

  Attribute<double> base_lr;
  Attribute<std::int64_t> last_epoch;  ///< The number of calls of `step`.
  Options options;
  WICK_MODULE(Schedule, base_lr, last_epoch, options);

  /// Takes the optimiser's `lr` as `base_lr`, and sets it to the rate of the first step.
  explicit Schedule(Optimizer& optimizer, const Options& given = {}) : base_lr{optimizer.lr}, options{given} {
    check_schedule(options);
    optimizer.lr = rate_at(options, base_lr, last_epoch);
  }

  /// Counts a step, and sets the optimiser's `lr` for the next. Call it after the optimiser's `step`.
  void step(Optimizer& optimizer) {
    ++last_epoch;
    optimizer.lr = rate_at(options, base_lr, last_epoch);
  }
};

}  // namespace detail

namespace optim {

/// Multiplies the rate by a factor that moves from `start_factor` to `end_factor` in `total_iters` steps: a warm-up.
using LinearLR = detail::Schedule<LinearLROptions>;
/// Multiplies the rate by `gamma` every `step_size` steps.
using StepLR = detail::Schedule<StepLROptions>;
/// Lowers the rate to `eta_min` along half a cosine, in `t_max` steps. After that it rises again.
using CosineAnnealingLR = detail::Schedule<CosineAnnealingLROptions>;
/// One schedule, and from step `milestone` on another, which counts from there.
template <class First, class Second>
using SequentialLR = detail::Schedule<SequentialLROptions<typename First::Options, typename Second::Options>>;

}  // namespace optim
}  // namespace wick
