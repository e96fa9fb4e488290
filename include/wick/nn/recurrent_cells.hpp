// Recurrent cells: one step of a recurrent network.
#pragma once

#include <wick/nn/construction.hpp>

namespace wick {
namespace detail {

/// An LSTM's state as an argument: `{h, c}`, a pair or tuple of them, or nothing for zeros.
struct OptionalLstmState {
  std::optional<std::tuple<Tensor, Tensor>> state;

  constexpr OptionalLstmState() = default;
  constexpr OptionalLstmState(std::nullopt_t) {}
  constexpr OptionalLstmState(const Tensor& h, const Tensor& c) : state{std::in_place, h, c} {}
  template <class Pair>
    requires TupleLike<Pair> || is_array<Pair>
  constexpr OptionalLstmState(const Pair& pair) : OptionalLstmState{std::get<0>(pair), std::get<1>(pair)} {}
  template <class Pair>
  constexpr OptionalLstmState(const std::optional<Pair>& pair) {
    if (pair) *this = *pair;
  }

  /// What `jit` passes on in place of this.
  constexpr const auto& wick_argument() const { return state; }
};

constexpr std::string_view nonlinearity_of(std::string_view name) {
  return choice_of("nonlinearity", name, {"tanh", "relu"});
}

/// The next h, from the sum of the input's and the hidden state's projections.
constexpr Tensor rnn_update(const Tensor& sum, std::string_view nonlinearity) {
  if (nonlinearity == "relu") return relu(sum);
  return tanh(sum);
}

/// The next h, from the input's and the hidden state's gates. The reset gate scales the hidden bias too.
constexpr Tensor gru_update(const Tensor& from_input, const Tensor& from_hidden, const Tensor& h) {
  const auto [input_reset, input_update, input_candidate] = from_input.chunk<3>(-1);
  const auto [hidden_reset, hidden_update, hidden_candidate] = from_hidden.chunk<3>(-1);
  const Tensor candidate = tanh(input_candidate + sigmoid(input_reset + hidden_reset) * hidden_candidate);
  return (h - candidate) * sigmoid(input_update + hidden_update) + candidate;
}

/// The next (h, c), from the sum of the input's and the hidden state's gates.
constexpr std::tuple<Tensor, Tensor> lstm_update(const Tensor& gates, const Tensor& c) {
  const auto [input, forget, candidate, output] = gates.chunk<4>(-1);
  const Tensor next = sigmoid(forget) * c + sigmoid(input) * tanh(candidate);
  return {sigmoid(output) * tanh(next), next};
}

/// What every cell holds: `Gates` matrices for the input and as many for the hidden state, stacked.
template <int Gates>
struct CellWeights {
  Parameter weight_ih;  ///< [Gates * hidden_size, input_size]
  Parameter weight_hh;  ///< [Gates * hidden_size, hidden_size]
  std::optional<Parameter> bias_ih;
  std::optional<Parameter> bias_hh;
  WICK_MODULE(CellWeights, weight_ih, weight_hh, bias_ih, bias_hh);

  constexpr CellWeights(const Size& input_size, const Size& hidden_size, bool bias)
      : weight_ih{Gates * hidden_size, input_size},
        weight_hh{Gates * hidden_size, hidden_size},
        bias_ih{parameter_if(bias, {Gates * hidden_size.value()})},
        bias_hh{bias_ih} {}

  void reset_parameters(Random& random) {
    for (const NamedSlot& slot : slots_of(*this))
      *slot.member = random.fan_in_uniform(*slot.member, weight_hh.size(1).value());
  }

 protected:
  /// The state that goes with `x` when none is given.
  constexpr Tensor zero_state(const Tensor& x) const {
    return zeros(x.dim() == 1 ? Sizes{weight_hh.size(1)} : Sizes{x.size(0), weight_hh.size(1)}, x.dtype());
  }

  /// The given state, checked, or zeros.
  constexpr Tensor state_for(const Tensor& x, const std::optional<Tensor>& given) const {
    Tensor state = given.value_or(zero_state(x));
    check_state(x, state);
    return state;
  }

  /// Broadcasting would hide a state of the wrong batch size.
  constexpr void check_state(const Tensor& x, const Tensor& state) const {
    if (x.dim() < 1 || x.dim() > 2 || state.dim() != x.dim())
      return reject(x, {}, "input ", raw_shape(x), " and state ", raw_shape(state),
                    " do not fit a cell of hidden size ", raw_shape(weight_hh)[1]);
    require_same_size(state, -1, weight_hh, 1, "the state has the cell's hidden size", {});
    if (x.dim() == 2) require_same_size(x, 0, state, 0, "input and state have one batch size", {});
  }
};

}  // namespace detail

namespace nn {

struct CellOptions {
  bool bias = true;
};

struct RNNCellOptions {
  bool bias = true;
  std::string_view nonlinearity = "tanh";  ///< Or "relu".
};

/// x [batch, input_size] and h [batch, hidden_size] -> the next h. The batch may be left out.
struct RNNCell : detail::CellWeights<1> {
  std::string_view nonlinearity;
  WICK_MODULE(RNNCell, base(detail::CellWeights<1>), nonlinearity);

  constexpr RNNCell(const Size& input_size, const Size& hidden_size, RNNCellOptions options = {})
      : CellWeights{input_size, hidden_size, options.bias},
        nonlinearity{detail::nonlinearity_of(options.nonlinearity)} {}

  constexpr Tensor forward(const Tensor& x, const std::optional<Tensor>& given = {}) const {
    const Tensor h = state_for(x, given);
    return detail::rnn_update(linear(x, weight_ih, bias_ih) + linear(h, weight_hh, bias_hh), nonlinearity);
  }
};

/// x [batch, input_size] and h [batch, hidden_size] -> the next h. The batch may be left out.
struct GRUCell : detail::CellWeights<3> {
  WICK_MODULE(GRUCell, base(detail::CellWeights<3>));

  constexpr GRUCell(const Size& input_size, const Size& hidden_size, CellOptions options = {})
      : CellWeights{input_size, hidden_size, options.bias} {}

  constexpr Tensor forward(const Tensor& x, const std::optional<Tensor>& given = {}) const {
    const Tensor h = state_for(x, given);
    return detail::gru_update(linear(x, weight_ih, bias_ih), linear(h, weight_hh, bias_hh), h);
  }
};

/// x [batch, input_size] and (h, c) [batch, hidden_size] -> the next (h, c). The batch may be left out.
struct LSTMCell : detail::CellWeights<4> {
  WICK_MODULE(LSTMCell, base(detail::CellWeights<4>));

  constexpr LSTMCell(const Size& input_size, const Size& hidden_size, CellOptions options = {})
      : CellWeights{input_size, hidden_size, options.bias} {}

  constexpr std::tuple<Tensor, Tensor> forward(const Tensor& x, const detail::OptionalLstmState& given = {}) const {
    const auto [h, c] = given.state.value_or(std::tuple{zero_state(x), zero_state(x)});
    check_state(x, h);
    check_state(x, c);
    return detail::lstm_update(linear(x, weight_ih, bias_ih) + linear(h, weight_hh, bias_hh), c);
  }
};

}  // namespace nn
}  // namespace wick
