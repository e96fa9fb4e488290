// A layer for each activation function. Tensors are immutable, so none has PyTorch's `inplace`.
#pragma once

#include <wick/module/module.hpp>

namespace wick::nn {

#define WICK_PLAIN_LAYER(Name, function)                                    \
  struct Name {                                                             \
    WICK_MODULE(Name);                                                      \
    constexpr Tensor forward(const Tensor& x) const { return function(x); } \
  };
WICK_PLAIN_LAYER(ReLU, relu)
WICK_PLAIN_LAYER(ReLU6, relu6)
WICK_PLAIN_LAYER(SELU, selu)
WICK_PLAIN_LAYER(SiLU, silu)
WICK_PLAIN_LAYER(Mish, mish)
WICK_PLAIN_LAYER(Tanh, tanh)
WICK_PLAIN_LAYER(Sigmoid, sigmoid)
WICK_PLAIN_LAYER(LogSigmoid, log_sigmoid)
WICK_PLAIN_LAYER(Hardsigmoid, hardsigmoid)
WICK_PLAIN_LAYER(Hardswish, hardswish)
#undef WICK_PLAIN_LAYER

// A layer with one setting, which is given alone or in its options: `ELU{0.5}` or `ELU{{.alpha = 0.5}}`.
#define WICK_TUNED_LAYER(Name, function, Number, T, setting, fallback)               \
  struct Name##Options {                                                             \
    T setting = fallback;                                                            \
  };                                                                                 \
  struct Name {                                                                      \
    T setting;                                                                       \
    WICK_MODULE(Name, setting);                                                      \
    constexpr Name(Name##Options options = {}) : setting{options.setting} {}         \
    constexpr Name(Number auto given) : setting{static_cast<T>(given)} {}            \
    constexpr Tensor forward(const Tensor& x) const { return function(x, setting); } \
  };
WICK_TUNED_LAYER(LeakyReLU, leaky_relu, detail::Arithmetic, double, negative_slope, 0.01)
WICK_TUNED_LAYER(ELU, elu, detail::Arithmetic, double, alpha, 1)
/// Gates one half of a dimension by the other.
WICK_TUNED_LAYER(GLU, glu, std::integral, std::int64_t, dim, -1)
#undef WICK_TUNED_LAYER

struct GELUOptions {
  std::string_view approximate = "none";  ///< Or "tanh".
};

struct GELU {
  bool uses_tanh;
  WICK_MODULE(GELU, uses_tanh);

  constexpr GELU(GELUOptions options = {}) : uses_tanh{options.approximate == "tanh"} {
    if (!uses_tanh && options.approximate != "none")
      detail::raise("GELU: approximate is \"none\" or \"tanh\", not \"", options.approximate, '"');
  }

  constexpr Tensor forward(const Tensor& x) const { return gelu(x, uses_tanh ? "tanh" : "none"); }
};

struct SoftplusOptions {
  double beta = 1;
  double threshold = 20;
};

struct Softplus {
  double beta;
  double threshold;
  WICK_MODULE(Softplus, beta, threshold);

  constexpr Softplus(SoftplusOptions options = {}) : beta{options.beta}, threshold{options.threshold} {}

  constexpr Tensor forward(const Tensor& x) const { return softplus(x, beta, threshold); }
};

struct HardtanhOptions {
  double min_val = -1;
  double max_val = 1;
};

struct Hardtanh {
  double min_val;
  double max_val;
  WICK_MODULE(Hardtanh, min_val, max_val);

  constexpr Hardtanh(HardtanhOptions options = {}) : min_val{options.min_val}, max_val{options.max_val} {
    if (!(min_val < max_val)) detail::raise("Hardtanh: min_val ", min_val, " is not below max_val ", max_val);
  }
  constexpr Hardtanh(double low, double high) : Hardtanh{HardtanhOptions{low, high}} {}

  constexpr Tensor forward(const Tensor& x) const { return hardtanh(x, min_val, max_val); }
};

struct PReLUOptions {
  std::int64_t num_parameters = 1;  ///< 1, or the number of channels.
  double init = 0.25;
};

/// A leaky ReLU that learns its slopes.
struct PReLU {
  Parameter weight;  ///< [num_parameters]
  double init;
  WICK_MODULE(PReLU, weight, init);

  constexpr PReLU(PReLUOptions options = {}) : weight{options.num_parameters}, init{options.init} {}
  constexpr PReLU(const Size& num_parameters) : PReLU{PReLUOptions{num_parameters.value()}} {}
  constexpr PReLU(std::integral auto num_parameters) : PReLU{Size{num_parameters}} {}

  constexpr Tensor forward(const Tensor& x) const { return prelu(x, weight); }
  void reset_parameters(Random&) { weight = init; }
};

struct SoftmaxOptions {
  std::optional<std::int64_t> dim{};  ///< Without it, PyTorch's guess: 0 for inputs of rank 0, 1 or 3, and otherwise 1.
};

#define WICK_SOFTMAX_LAYER(Name, function)                                              \
  struct Name {                                                                         \
    std::optional<std::int64_t> dim;                                                    \
    WICK_MODULE(Name, dim);                                                             \
    constexpr Name(SoftmaxOptions options = {}) : dim{options.dim} {}                   \
    constexpr Name(std::integral auto along) : dim{static_cast<std::int64_t>(along)} {} \
    constexpr Tensor forward(const Tensor& x) const {                                   \
      return function(x, dim.value_or(x.dim() < 2 || x.dim() == 3 ? 0 : 1));            \
    }                                                                                   \
  };
WICK_SOFTMAX_LAYER(Softmax, softmax)
WICK_SOFTMAX_LAYER(LogSoftmax, log_softmax)
#undef WICK_SOFTMAX_LAYER

}  // namespace wick::nn
