// Recurrent layers over whole sequences. Each layer and direction is one `scan`, so a program runs any length.
#pragma once

#include <wick/nn/recurrent_cells.hpp>
#include <wick/trace/control.hpp>

namespace wick {
namespace nn {

struct RNNOptions {
  detail::Integer num_layers = 1;
  std::string_view nonlinearity = "tanh";  ///< Or "relu".
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;  ///< Between layers, as `wick::dropout`.
  bool bidirectional = false;
};

struct GRUOptions {
  detail::Integer num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
};

struct LSTMOptions {
  detail::Integer num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
  detail::Integer proj_size = 0;  ///< If not 0, h is projected to this size after each step.
};

}  // namespace nn

namespace detail {

/// The parameters of one layer in one direction.
struct SweepWeights {
  Parameter ih;  ///< [gates * hidden_size, input_size]
  Parameter hh;  ///< [gates * hidden_size, the size of h]
  std::optional<Parameter> bias_ih;
  std::optional<Parameter> bias_hh;
  std::optional<Parameter> hr;  ///< [proj_size, hidden_size]
};

/// Those of every layer, each followed by its reverse direction if there is one, under PyTorch's flat names.
struct RecurrentWeights {
  using wick_spliced = void;

  std::vector<SweepWeights> sweeps;
  std::size_t directions = 1;

  static constexpr void wick_splice(auto& self, auto& visitor) {
    auto& [sweeps, directions] = self;
    for (std::size_t index = 0; index < sweeps.size(); ++index) {
      Text suffix;
      suffix << "_l" << index / directions << (index % directions == 1 ? "_reverse" : "");
      const auto visit = [&](const char* name, auto& weight) {
        visit_child(visitor, {.name = name, .key = suffix.view()}, weight);
      };
      auto& sweep = sweeps[index];
      visit("weight_ih", sweep.ih);
      visit("weight_hh", sweep.hh);
      if (sweep.bias_ih) visit("bias_ih", *sweep.bias_ih);
      if (sweep.bias_hh) visit("bias_hh", *sweep.bias_hh);
      if (sweep.hr) visit("weight_hr", *sweep.hr);
    }
  }
};

/// An RNN, a GRU or an LSTM, which have 1, 3 and 4 gates. `Layer` is the class that derives from this.
template <class Layer, int Gates>
struct Recurrent {
  static constexpr bool is_lstm = Gates == 4;
  using Given = std::conditional_t<is_lstm, OptionalLstmState, std::optional<Tensor>>;
  using Last = std::conditional_t<is_lstm, std::tuple<Tensor, Tensor>, Tensor>;

  RecurrentWeights weights;
  std::int64_t hidden_size;
  bool batch_first;
  double dropout;
  bool training = false;
  Generator generator;
  WICK_MODULE(Recurrent, weights, hidden_size, batch_first, dropout, training, generator);

  template <class Options>
  constexpr Recurrent(i64 input_size, i64 hidden, const Options& options, i64 proj_size = 0)
      : weights{{}, options.bidirectional ? 2U : 1U},
        hidden_size{hidden},
        batch_first{options.batch_first},
        dropout{options.dropout} {
    if (input_size < 1 || hidden < 1 || options.num_layers < 1)
      raise("a recurrent layer's input_size, hidden_size and num_layers are positive, not ", input_size, ", ", hidden,
            " and ", options.num_layers.number);
    if (!(dropout >= 0 && dropout <= 1)) raise("dropout is a probability, not ", dropout);
    if (proj_size < 0 || proj_size >= hidden) raise("proj_size is from 0 to ", hidden - 1, ", not ", proj_size);
    const i64 rows = (Size{Gates} * hidden).value();
    const i64 h_size = proj_size > 0 ? proj_size : hidden;
    for (i64 layer = 0; layer < options.num_layers; ++layer) {
      const i64 features = layer == 0 ? input_size : h_size * static_cast<i64>(weights.directions);
      const SweepWeights sweep{Parameter{rows, features}, Parameter{rows, h_size}, parameter_if(options.bias, {rows}),
                               parameter_if(options.bias, {rows}), parameter_if(proj_size > 0, {proj_size, hidden})};
      for (std::size_t direction = 0; direction < weights.directions; ++direction) weights.sweeps.push_back(sweep);
    }
  }

  constexpr std::tuple<Tensor, Last> forward(const Tensor& x, const Given& given = {}) const {
    if constexpr (is_lstm) {
      std::array<OptionalInput, 2> start{};
      if (given.state) start = {std::get<0>(*given.state), std::get<1>(*given.state)};
      const auto [output, last] = run(x, start);
      return {output, {last[0], last[1]}};
    } else {
      const auto [output, last] = run(x, {given});
      return {output, last[0]};
    }
  }

  void reset_parameters(Random& random) {
    for (auto&& [name, weight] : named_parameters(*this)) weight = random.fan_in_uniform(weight, hidden_size);
  }

 private:
  /// h, and for an LSTM also c.
  static constexpr std::size_t parts = is_lstm ? 2 : 1;
  using Hidden = std::array<Tensor, parts>;

  /// The last layer's outputs, and the final state of every sweep.
  constexpr std::pair<Tensor, Hidden> run(const Tensor& x, const std::array<OptionalInput, parts>& given) const {
    if (x.dim() != 2 && x.dim() != 3) {
      reject(x, {}, "a recurrent layer takes 2 or 3 dimensions: ", raw_shape(x));
      return {x, {}};
    }
    const bool is_transposed = batch_first && x.dim() == 3;
    Tensor sequence = x;
    if (is_transposed) sequence = transpose(x, 0, 1);
    std::array<Pool<Tensor>, parts> states;
    for (std::size_t part = 0; part < parts; ++part)
      states[part] = start_states(sequence, given[part], part == 0 ? raw_shape(weights.sweeps[0].hh)[1] : hidden_size);

    for (std::size_t first = 0; first < weights.sweeps.size(); first += weights.directions) {
      if (first > 0)
        sequence = wick::dropout(sequence, dropout, training, in_training(generator, training && dropout > 0));
      Pool<Tensor> outputs;
      for (std::size_t index = first; index < first + weights.directions; ++index) {
        Hidden state{};
        for (std::size_t part = 0; part < parts; ++part) state[part] = states[part][static_cast<int>(index)];
        outputs.push(sweep(weights.sweeps[index], sequence, index != first, state));
        for (std::size_t part = 0; part < parts; ++part) states[part][static_cast<int>(index)] = state[part];
      }
      if (outputs.size() == 1) sequence = outputs[0];
      else sequence = cat(outputs, -1);
    }

    if (is_transposed) sequence = transpose(sequence, 0, 1);
    Hidden last{};
    for (std::size_t part = 0; part < parts; ++part) last[part] = stack(states[part]);
    return {sequence, last};
  }

  /// The next state, from the input's share of the gates.
  constexpr Hidden step(const SweepWeights& own, const Tensor& projected, const Hidden& state) const {
    const Tensor from_hidden = linear(state[0], own.hh, own.bias_hh);
    if constexpr (Gates == 1) {
      return {rnn_update(projected + from_hidden, static_cast<const Layer&>(*this).nonlinearity)};
    } else if constexpr (Gates == 3) {
      return {gru_update(projected, from_hidden, state[0])};
    } else {
      const auto [h, c] = lstm_update(projected + from_hidden, state[1]);
      if (own.hr) return {linear(h, *own.hr), c};
      return {h, c};
    }
  }

  /// Runs one layer in one direction, advancing `state`. The input's share of every step is one product.
  constexpr Tensor sweep(const SweepWeights& own, Tensor sequence, bool is_reverse, Hidden& state) const {
    if (is_reverse) sequence = flip(sequence, 0);
    const auto body = [&](const Hidden& carried, const Tensor& projected) {
      const Hidden next = step(own, projected, carried);
      return std::pair{next, next[0]};
    };
    const auto [last, outputs] = scan(body, state, linear(sequence, own.ih, own.bias_ih));
    state = last;
    if (is_reverse) return flip(outputs, 0);
    return outputs;
  }

  /// A state for each sweep, [batch, size] or [size]: the slices of `given`, or zeros.
  constexpr Pool<Tensor> start_states(const Tensor& sequence, const OptionalInput& given, i64 size) const {
    const int count = static_cast<int>(weights.sweeps.size());
    Sizes shape;
    if (sequence.dim() == 3) shape.push(sequence.size(1));
    shape.push(size);
    Pool<Tensor> states{count, zeros(shape, sequence.dtype())};
    if (!given) return states;
    const Shape& found = raw_shape(*given);
    if (found.rank != sequence.dim() || found[0] != count || found[found.rank - 1] != size) {
      reject(sequence, {}, "the state is [", count, sequence.dim() == 3 ? ", batch, " : ", ", size,
             "] for this input, not ", found);
      return states;
    }
    if (sequence.dim() == 3) require_same_size(sequence, 1, *given, 1, "input and state have one batch size", {});
    // The reshape says that a dynamic batch is the input's, as a loop needs of what it carries.
    for (int index = 0; index < count; ++index) states[index] = reshape(select(*given, 0, index), shape);
    return states;
  }
};

}  // namespace detail

namespace nn {

// In all three, x is [length, batch, input_size], or [batch, length, input_size] with `batch_first`, and the output is
// laid out alike with directions * hidden_size features. A state is [num_layers * directions, batch, hidden_size] and
// starts at zero unless given. The batch may be left out. A length of 0 gives the state back.

/// x and h -> (output, h).
struct RNN : detail::Recurrent<RNN, 1> {
  std::string_view nonlinearity;
  WICK_MODULE(RNN, base(Recurrent), nonlinearity);

  WICK_LAZY constexpr RNN(const Size& input_size, const Size& hidden, const RNNOptions& options = {})
      : Recurrent{input_size.value(), hidden.value(), options},
        nonlinearity{detail::nonlinearity_of(options.nonlinearity)} {}
};

/// x and h -> (output, h).
struct GRU : detail::Recurrent<GRU, 3> {
  WICK_MODULE(GRU, base(Recurrent));

  WICK_LAZY constexpr GRU(const Size& input_size, const Size& hidden, const GRUOptions& options = {})
      : Recurrent{input_size.value(), hidden.value(), options} {}
};

/// x and (h, c) -> (output, (h, c)). With `proj_size`, that is the size of h and of each direction's output.
struct LSTM : detail::Recurrent<LSTM, 4> {
  WICK_MODULE(LSTM, base(Recurrent));

  WICK_LAZY constexpr LSTM(const Size& input_size, const Size& hidden, const LSTMOptions& options = {})
      : Recurrent{input_size.value(), hidden.value(), options, options.proj_size} {}
};

}  // namespace nn
}  // namespace wick
