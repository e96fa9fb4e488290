// Recurrent cells, and linear layers on a single row.
#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Numbers = std::vector<double>;

enum class CellFlaw : std::uint8_t { none, swapped_gates, exposed_gate, shared_state };

/// An LSTM or a GRU written out, with the input's gates given or computed.
struct HandmadeCell {
  Parameter from_input;
  Parameter from_state;
  Parameter bias;
  bool is_lstm;
  bool projects = true;
  CellFlaw flaw = CellFlaw::none;
  WICK_MODULE(HandmadeCell, from_input, from_state, bias, is_lstm, projects, ignore(flaw));

  HandmadeCell(bool lstm, std::int64_t in, std::int64_t hidden)
      : from_input{(lstm ? 4 : 3) * hidden, in},
        from_state{(lstm ? 4 : 3) * hidden, hidden},
        bias{(lstm ? 4 : 3) * hidden},
        is_lstm{lstm} {
    from_input = random_tensor(from_input.shape(), 1) / std::sqrt(static_cast<double>(in));
    from_state = random_tensor(from_state.shape(), 2) / std::sqrt(static_cast<double>(hidden));
    bias = random_tensor(bias.shape(), 3);
  }

  /// The next h, and after it an LSTM's next c.
  Tensor forward(Tensor x, Tensor h, Tensor c) const {
    if (projects) x = linear(x, from_input);
    const Tensor own = linear(h, from_state, bias);
    if (!is_lstm) return detail::gru_update(x, own, h);
    auto [i, f, g, o] = (own + x).chunk<4>(-1);
    if (flaw == CellFlaw::swapped_gates) std::swap(i, f);
    if (flaw == CellFlaw::shared_state) c = c.narrow(0, 0, 1);
    const Tensor kept = sigmoid(f);
    const Tensor next = tanh(g) * sigmoid(i) + c * kept;
    return cat({tanh(next) * sigmoid(o), flaw == CellFlaw::exposed_gate ? kept : next});
  }
};

Numbers naive_product(const Numbers& x, const Tensor& matrix, const Numbers& bias = {}) {
  const Numbers weight = doubles_of(matrix);
  const auto out = static_cast<std::size_t>(matrix.shape()[0]);
  const std::size_t in = weight.size() / out;
  Numbers y(x.size() / in * out);
  for (std::size_t at = 0; at < y.size(); ++at) {
    if (!bias.empty()) y[at] = bias[at % out];
    for (std::size_t step = 0; step < in; ++step) y[at] += x[at / out * in + step] * weight[at % out * in + step];
  }
  return y;
}

Numbers naive_cell(const HandmadeCell& cell, const Numbers& x, const Numbers& h, const Numbers& c) {
  const Numbers given = cell.projects ? naive_product(x, cell.from_input) : x;
  const Numbers own = naive_product(h, cell.from_state, doubles_of(cell.bias));
  const auto hidden = static_cast<std::size_t>(cell.from_state.shape()[1]);
  const std::size_t gates = cell.is_lstm ? 4 : 3;
  Numbers next(h.size() * (gates - 2));
  for (std::size_t at = 0; at < h.size(); ++at) {
    const auto place = [&](std::size_t gate) { return (at / hidden * gates + gate) * hidden + at % hidden; };
    const auto opening = [&](std::size_t gate) { return 1 / (1 + std::exp(-given[place(gate)] - own[place(gate)])); };
    if (cell.is_lstm) {
      next[h.size() + at] = opening(1) * c[at] + opening(0) * std::tanh(given[place(2)] + own[place(2)]);
      next[at] = opening(3) * std::tanh(next[h.size() + at]);
    } else {
      next[at] = (1 - opening(1)) * std::tanh(given[place(2)] + opening(0) * own[place(2)]) + opening(1) * h[at];
    }
  }
  return next;
}

/// Checks one step on `x`, and says which operator did it: "cell", "update" or "nothing fused".
std::string check_cell(const HandmadeCell& cell, const Tensor& x, bool is_dynamic = false) {
  const std::int64_t rows = x.shape()[0];
  const std::int64_t hidden = cell.from_state.shape()[1];
  INFO(cell.is_lstm, ": ", x.shape(), " to ", hidden);
  const Tensor h = random_tensor({rows, hidden}, 5);
  const Tensor c = random_tensor({rows, hidden}, 6) * 3;
  const auto spec_for = [&](std::int64_t size) {
    return is_dynamic ? Spec{DType::f32, {dim("batch", 4), size}} : Spec{DType::f32, {rows, size}};
  };
  const Program program = compile(cell, spec_for(x.shape()[1]), spec_for(hidden), spec_for(hidden));
  const Numbers expected = cell.flaw == CellFlaw::none ? naive_cell(cell, doubles_of(x), doubles_of(h), doubles_of(c))
                                                       : doubles_of(cell.forward(x, h, c));
  on_every_machine(program, [&](Instance& model) { check_against(model.run(x, h, c), expected); });
  if (has_operator(program, "sigmoid")) return "nothing fused";
  return has_operator(program, cell.is_lstm ? "lstm_cell" : "gru_cell") ? "cell" : "update";
}

TEST_CASE("a small cell on one row is one operator, and any other keeps its linear layers") {
  for (const bool is_lstm : {true, false}) {
    for (const std::int64_t hidden : {1, 8, 17, 32, 43}) {
      const HandmadeCell cell{is_lstm, 5, hidden};
      CHECK(check_cell(cell, random_tensor({1, 5})) == "cell");
      CHECK(check_cell(cell, random_tensor({3, 5})) == "update");
    }
    CHECK(check_cell({is_lstm, 3, 120}, random_tensor({1, 3})) == "update");
    for (const std::int64_t rows : {0, 1, 4})
      CHECK(check_cell({is_lstm, 3, 9}, random_tensor({rows, 3}), true) == "update");
  }
}

TEST_CASE("a fused cell's gates saturate, and pass NaN on") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::vector<float> values{-infinity, -1e30F, -89, -88,   -20,      -1e-3F,       0,
                                  0.3F,      9,      88,  1e30F, infinity, std::nanf("")};
  for (const bool is_lstm : {true, false}) {
    HandmadeCell cell{is_lstm, 1, 75};
    cell.projects = false;
    const std::int64_t gates = cell.bias.shape()[0];
    for (const std::int64_t rows : {1, 6}) {
      std::vector<float> given;
      for (const double pick : doubles_of(random_tensor({rows, gates}, 7)))
        given.push_back(values[static_cast<std::size_t>(std::abs(pick) * 1e4) % values.size()]);
      CHECK(check_cell(cell, tensor(given, {rows, gates})) == (rows == 1 ? "cell" : "update"));
    }
  }
}

TEST_CASE("what only resembles a cell is left alone") {
  HandmadeCell cell{true, 3, 4};
  for (const CellFlaw flaw : {CellFlaw::swapped_gates, CellFlaw::exposed_gate, CellFlaw::shared_state}) {
    cell.flaw = flaw;
    CHECK(check_cell(cell, random_tensor({2, 3})) == "nothing fused");
  }
}

template <class Layer>
struct OutputsOf {
  Layer layer;
  WICK_MODULE(OutputsOf, layer);

  Tensor forward(Tensor x, Tensor h) const {
    if constexpr (std::is_same_v<Layer, nn::LSTM>) {
      const auto [y, last] = layer(x, {h, h});
      return cat({y, std::get<0>(last), std::get<1>(last)});
    } else {
      const auto [y, last] = layer(x, h);
      return cat({y, last});
    }
  }
};

/// Each step's h, and then the last state, from zeros.
Numbers naive_sequence(const HandmadeCell& cell, const Tensor& x) {
  const std::int64_t hidden = cell.from_state.shape()[1];
  Numbers all;
  Numbers state(static_cast<std::size_t>(2 * hidden));
  for (std::int64_t step = 0; step < x.shape()[0]; ++step) {
    const auto middle = state.begin() + hidden;
    state = naive_cell(cell, doubles_of(x.select(0, step)), {state.begin(), middle}, {middle, state.end()});
    all.insert(all.end(), state.begin(), state.begin() + hidden);
  }
  all.insert(all.end(), state.begin(), state.begin() + (cell.is_lstm ? 2 : 1) * hidden);
  return all;
}

template <class Layer>
void check_sequences(bool is_lstm, std::int64_t features, std::int64_t hidden) {
  INFO(is_lstm, ": ", features, " to ", hidden);
  const HandmadeCell cell{is_lstm, features, hidden};
  OutputsOf<Layer> net{{features, hidden}};
  detail::SweepWeights& weights = net.layer.weights.sweeps[0];
  weights.ih = cell.from_input + 0;
  weights.hh = cell.from_state + 0;
  weights.bias_ih.value() = zeros_like(cell.bias);
  weights.bias_hh.value() = cell.bias + 0;
  const Tensor start = zeros({1, 1, hidden});
  const auto check_lengths = [&](const Dimension& declared, std::initializer_list<std::int64_t> lengths) {
    Program program = compile(net, Spec{DType::f32, {declared, 1, features}}, Spec{DType::f32, {1, 1, hidden}});
    for (const std::int64_t length : lengths) {
      const Tensor x = random_tensor({length, 1, features});
      on_every_machine(program, [&](Instance& model) { check_against(model.run(x, start), naive_sequence(cell, x)); });
    }
    return program;
  };
  CHECK(has_operator(check_lengths(1, {1}), is_lstm ? "lstm_cell" : "gru_cell"));
  const Program program = check_lengths(dim("length", 7), {0, 1, 2, 7});
  CHECK(has_operator(program, is_lstm ? "lstm_sequence" : "gru_sequence"));
  CHECK(has_operator(program, "linear") == (features > 8));
}

TEST_CASE("a recurrent layer is one operator for a whole sequence, and a cell for a sequence of one step") {
  for (const auto& [features, hidden] : {std::pair{1, 3}, {1, 8}, {3, 20}, {9, 16}, {12, 45}}) {
    check_sequences<nn::LSTM>(true, features, hidden);
    check_sequences<nn::GRU>(false, features, hidden);
  }
}

enum class ScanForm : std::uint8_t { c_first, no_outputs, outputs_c, crossed, stale_c };

struct ScannedCell {
  nn::LSTMCell cell{3, 5};
  ScanForm form;
  WICK_MODULE(ScannedCell, cell, ignore(form));

  Tensor forward(const Tensor& x, const Tensor& h, const Tensor& c) const {
    using Pair = std::array<Tensor, 2>;
    const auto step = [&](const Pair& carried, const Tensor& row) {
      const auto [next_h, next_c] = cell(row, {carried[1], form == ScanForm::stale_c ? c : carried[0]});
      const Pair next = form == ScanForm::crossed ? Pair{next_h, next_c} : Pair{next_c, next_h};
      if (form == ScanForm::no_outputs) return std::pair{next, std::vector<Tensor>{}};
      return std::pair{next, std::vector{form == ScanForm::outputs_c ? next_c : next_h}};
    };
    auto [last, parts] = scan(step, Pair{c, h}, x);
    parts.push_back(stack(last));
    return cat(parts);
  }
};

TEST_CASE("a scan of a cell is fused only if it carries the states as the cell gives them") {
  for (const ScanForm form :
       {ScanForm::c_first, ScanForm::no_outputs, ScanForm::outputs_c, ScanForm::crossed, ScanForm::stale_c}) {
    ScannedCell net{.form = form};
    initialize(net, 1);
    const Tensor x = random_tensor({4, 3});
    const Tensor h = random_tensor({5}, 2);
    const Tensor c = random_tensor({5}, 3);
    const Program program = compile(net, spec<float, 4, 3>, spec<float, 5>, spec<float, 5>);
    CHECK(has_operator(program, "lstm_sequence") == (form <= ScanForm::no_outputs));
    on_every_machine(program, [&](Instance& model) { check_against(model.run(x, h, c), doubles_of(net(x, h, c))); });
  }
}

TEST_CASE("a whole cell refuses operands that do not fit, and works on weights that are not packed") {
  const HandmadeCell cell{false, 3, 5};
  const auto apply = [](std::vector<Tensor> operands) {
    Graph graph = trace(HandmadeCell{false, 3, 5}, Spec{DType::f32, {1, 3}}, Spec{DType::f32, {1, 5}}, spec<float, 1>);
    Graph::Values values{graph.inputs()[0], graph.inputs()[1]};
    for (const Tensor& operand : operands) {
      // Adding an input keeps a weight from being frozen.
      const Value constant = graph.insert_constant(graph.output(), operand.view());
      values.push_back(graph.insert(graph.output(), "add", {constant, graph.inputs()[2]}));
    }
    graph.set_outputs({graph.insert(graph.output(), "gru_cell", values)});
    return graph;
  };
  const Tensor none = zeros({15});
  const Tensor x = random_tensor({1, 3});
  const Tensor h = random_tensor({1, 5}, 2);
  on_every_machine(compile(cell, apply({cell.from_state, cell.bias, cell.from_input, none})), [&](Instance& model) {
    check_against(model.run(x, h, zeros({1})), naive_cell(cell, doubles_of(x), doubles_of(h), {}));
  });
  CHECK_CONTAINS(error_of([&] { return apply({cell.from_state, cell.bias}); }), "are not the 3 gates");
  CHECK_CONTAINS(error_of([&] { return apply({cell.from_state, cell.bias, cell.from_input}); }), "has no bias");
  CHECK_CONTAINS(error_of([&] { return apply({cell.from_input, none, cell.from_input, none}); }), "do not take");
}

struct MovedColumn {
  WICK_MODULE(MovedColumn);

  Tensor forward(Tensor x, Tensor from, Tensor to) const {
    return x.select_scatter(x.select(1, to_size(from + 5, 10) - 5), 1, to_size(to + 5, 10) - 5);
  }
};

TEST_CASE("an index that changes between calls, as a scan's does, is followed and still checked") {
  const Spec index{DType::i64, {}};
  Instance model{compile(MovedColumn{}, spec<float, 2, 3>, index, index)};
  const Tensor x = tensor(std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
  const auto moved = [&](int from, int to) {
    return model.run(x, full({}, from, DType::i64), full({}, to, DType::i64));
  };
  CHECK(moved(0, 1) == Elements{{1, 1, 3, 4, 4, 6}, {2, 3}});
  CHECK(moved(-1, -3) == Elements{{3, 2, 3, 6, 5, 6}, {2, 3}});
  for (const int outside : {3, -4}) {
    CHECK_CONTAINS(error_of([&] { return moved(outside, 0); }), "out of range");
    CHECK_CONTAINS(error_of([&] { return moved(0, outside); }), "out of range");
    CHECK(moved(1, 2) == Elements{{1, 2, 2, 4, 5, 5}, {2, 3}});
  }
}

struct RectifiedRow {
  Parameter weight;
  Parameter bias;
  WICK_MODULE(RectifiedRow, weight, bias);

  Tensor forward(Tensor x) const { return relu(linear(x, weight, bias) + bias.unsqueeze(0)); }
};

TEST_CASE("a linear layer on one row passes over zeros only if its weights are finite") {
  for (const Shape& shape : {Shape{1, 37}, Shape{10, 3}, Shape{64, 9}, Shape{217, 131}, Shape{128, 128}}) {
    for (const bool is_finite : {true, false}) {
      INFO(shape, is_finite);
      RectifiedRow net{Parameter{shape}, Parameter{shape[0]}};
      Tensor weight = random_tensor(shape) / 8;
      if (!is_finite) weight = weight.select_scatter(weight.select(0, -1) / 0, 0, -1);
      net.weight = weight;
      net.bias = random_tensor({shape[0]}, 2);
      const Program program = compile(net, Spec{DType::f32, {1, shape[1]}});
      const Tensor x = random_tensor({1, shape[1]}, 3);
      for (const Tensor& given : {x, relu(x), zeros_like(x), sqrt(x)}) {
        Numbers expected = naive_product(doubles_of(given), net.weight, doubles_of(net.bias * 2));
        for (double& value : expected) value = value < 0 ? 0 : value;
        on_every_machine(program, [&](Instance& model) { check_against(model.run(given), expected); });
      }
    }
  }
}

}  // namespace
