// The loss functions as layers, called as `(x, target)`.
#pragma once

#include <wick/nn/construction.hpp>

namespace wick {
namespace detail {

constexpr std::string_view reduction_of(std::string_view name) {
  return choice_of("reduction", name, {"mean", "sum", "none"});
}

/// A buffer that holds `value`, or none. Constant evaluation gives it only the type, which is all that a trace needs.
constexpr std::optional<Buffer> buffer_of(const std::optional<Tensor>& value) {
  std::optional<Buffer> buffer;
  if (!value) return buffer;
  buffer.emplace(Spec{value->dtype(), value->shape()});
  if (!std::is_constant_evaluated()) *buffer = *value;
  return buffer;
}

}  // namespace detail

namespace nn {

struct LossOptions {
  std::string_view reduction = "mean";  ///< Or "sum" or "none".
};

#define WICK_PLAIN_LOSS(Name, function)                                                                              \
  struct Name {                                                                                                      \
    std::string_view reduction;                                                                                      \
    WICK_MODULE(Name, reduction);                                                                                    \
    constexpr Name(LossOptions options = {}) : reduction{detail::reduction_of(options.reduction)} {}                 \
    constexpr Tensor forward(const Tensor& x, const Tensor& target) const { return function(x, target, reduction); } \
  };
WICK_PLAIN_LOSS(MSELoss, mse_loss)
WICK_PLAIN_LOSS(L1Loss, l1_loss)
#undef WICK_PLAIN_LOSS

struct HuberLossOptions {
  std::string_view reduction = "mean";
  double delta = 1;
};

struct HuberLoss {
  std::string_view reduction;
  double delta;
  WICK_MODULE(HuberLoss, reduction, delta);

  constexpr HuberLoss(HuberLossOptions options = {})
      : reduction{detail::reduction_of(options.reduction)}, delta{options.delta} {}

  constexpr Tensor forward(const Tensor& x, const Tensor& target) const {
    return huber_loss(x, target, reduction, delta);
  }
};

struct SmoothL1LossOptions {
  std::string_view reduction = "mean";
  double beta = 1;
};

struct SmoothL1Loss {
  std::string_view reduction;
  double beta;
  WICK_MODULE(SmoothL1Loss, reduction, beta);

  constexpr SmoothL1Loss(SmoothL1LossOptions options = {})
      : reduction{detail::reduction_of(options.reduction)}, beta{options.beta} {}

  constexpr Tensor forward(const Tensor& x, const Tensor& target) const {
    return smooth_l1_loss(x, target, reduction, beta);
  }
};

struct KLDivLossOptions {
  std::string_view reduction = "mean";  ///< Or "batchmean", "sum" or "none".
  bool log_target = false;
};

struct KLDivLoss {
  std::string_view reduction;
  bool log_target;
  WICK_MODULE(KLDivLoss, reduction, log_target);

  constexpr KLDivLoss(KLDivLossOptions options = {})
      : reduction{detail::choice_of("reduction", options.reduction, {"mean", "batchmean", "sum", "none"})},
        log_target{options.log_target} {}

  constexpr Tensor forward(const Tensor& x, const Tensor& target) const {
    return kl_div(x, target, reduction, log_target);
  }
};

struct NLLLossOptions {
  std::optional<Tensor> weight{};
  std::int64_t ignore_index = -100;
  std::string_view reduction = "mean";
};

struct NLLLoss {
  std::optional<Buffer> weight;  ///< [classes]
  std::int64_t ignore_index;
  std::string_view reduction;
  WICK_MODULE(NLLLoss, weight, ignore_index, reduction);

  constexpr NLLLoss(const NLLLossOptions& options = {})
      : weight{detail::buffer_of(options.weight)},
        ignore_index{options.ignore_index},
        reduction{detail::reduction_of(options.reduction)} {}

  constexpr Tensor forward(const Tensor& x, const Tensor& target) const {
    return nll_loss(x, target, weight, reduction, ignore_index);
  }
};

struct CrossEntropyLossOptions {
  std::optional<Tensor> weight{};
  std::int64_t ignore_index = -100;
  std::string_view reduction = "mean";
  double label_smoothing = 0;
};

struct CrossEntropyLoss {
  std::optional<Buffer> weight;  ///< [classes]
  std::int64_t ignore_index;
  std::string_view reduction;
  double label_smoothing;
  WICK_MODULE(CrossEntropyLoss, weight, ignore_index, reduction, label_smoothing);

  constexpr CrossEntropyLoss(const CrossEntropyLossOptions& options = {})
      : weight{detail::buffer_of(options.weight)},
        ignore_index{options.ignore_index},
        reduction{detail::reduction_of(options.reduction)},
        label_smoothing{options.label_smoothing} {}

  constexpr Tensor forward(const Tensor& x, const Tensor& target) const {
    return cross_entropy(x, target, weight, reduction, ignore_index, label_smoothing);
  }
};

struct BCELossOptions {
  std::optional<Tensor> weight{};
  std::string_view reduction = "mean";
};

struct BCELoss {
  std::optional<Buffer> weight;
  std::string_view reduction;
  WICK_MODULE(BCELoss, weight, reduction);

  constexpr BCELoss(const BCELossOptions& options = {})
      : weight{detail::buffer_of(options.weight)}, reduction{detail::reduction_of(options.reduction)} {}

  constexpr Tensor forward(const Tensor& x, const Tensor& target) const {
    return binary_cross_entropy(x, target, weight, reduction);
  }
};

struct BCEWithLogitsLossOptions {
  std::optional<Tensor> weight{};
  std::string_view reduction = "mean";
  std::optional<Tensor> pos_weight{};
};

struct BCEWithLogitsLoss {
  std::optional<Buffer> weight;
  std::optional<Buffer> pos_weight;
  std::string_view reduction;
  WICK_MODULE(BCEWithLogitsLoss, weight, pos_weight, reduction);

  constexpr BCEWithLogitsLoss(const BCEWithLogitsLossOptions& options = {})
      : weight{detail::buffer_of(options.weight)},
        pos_weight{detail::buffer_of(options.pos_weight)},
        reduction{detail::reduction_of(options.reduction)} {}

  constexpr Tensor forward(const Tensor& x, const Tensor& target) const {
    return binary_cross_entropy_with_logits(x, target, weight, pos_weight, reduction);
  }
};

}  // namespace nn
}  // namespace wick
