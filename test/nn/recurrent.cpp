// Recurrent layers: what the comparison with PyTorch in test/conformance does not show.
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Pair = std::tuple<Tensor, Tensor>;

struct Tagger {
  nn::LSTM lstm{3, 4, {.num_layers = 2, .batch_first = true, .bidirectional = true, .proj_size = 2}};
  nn::GRU gru{4, 3, {.batch_first = true}};
  nn::RNN rnn{3, 2, {.nonlinearity = "relu", .bias = false, .batch_first = true}};
  nn::GRUCell gru_cell{3, 2};
  nn::RNNCell rnn_cell{2, 2};
  WICK_MODULE(Tagger, lstm, gru, rnn, gru_cell, rnn_cell);

  constexpr Pair forward(const Tensor& x) const {
    const auto [encoded, state] = lstm(x);
    const auto [again, last] = lstm(x, state);
    const auto [mixed, h] = gru(encoded + again);
    const auto [y, unused] = rnn(mixed);
    return {y, rnn_cell(gru_cell(h.select(0, 0)))};
  }
};

struct Stream {
  nn::LSTM lstm{2, 5, {.num_layers = 2}};
  State h{2, 1, 5};
  State c{2, 1, 5};
  WICK_MODULE(Stream, lstm, h, c);

  constexpr Tensor forward(const Tensor& x) {
    const auto [y, state] = lstm(x, {h, c});
    std::tie(h, c) = state;
    return y;
  }
};

constexpr auto sentences = spec<float, dim("batch", 4), dim("length", 50), 3>;

TEST_CASE("T18: a GRU's reset gate scales the hidden bias too") {
  const auto set = [](auto& module) {
    for (auto&& [name, parameter] : named_parameters(module)) {
      if (name.starts_with("bias_ih")) parameter = floats({0, 1, 0});
      else if (name.starts_with("bias_hh")) parameter = floats({0, 0, 1});
      else parameter = 0;
    }
  };
  nn::GRUCell cell{1, 1};
  nn::GRU layer{1, 1, {.bidirectional = true}};
  set(cell);
  set(layer);
  const Tensor x = zeros({1, 1});
  in_every_way(cell, [&](auto& run) { CHECK(run(x, std::optional{x}) == Elements{{0.124282}, {1, 1}}); }, x, x);
  in_every_way(
      layer,
      [&](auto& run) { CHECK(std::get<0>(run.template run<Pair>(x)) == Elements{{0.124282, 0.124282}, {1, 2}}); }, x);
}

TEST_CASE("both tracers record the same recurrent layers") {
  check_tracers_agree<Tagger, sentences>();
  check_tracers_agree<Stream, spec<float, 7, 1, 2>>();
}

TEST_CASE("one recurrent program runs any length, and does not grow with it") {
  Tagger tagger;
  initialize(tagger);
  in_every_way(
      tagger,
      [&](auto& run) {
        for (const Shape& shape : {Shape{2, 9, 3}, Shape{4, 50, 3}, Shape{1, 1, 3}, Shape{3, 0, 3}, Shape{0, 2, 3}}) {
          const auto [y, summary] = run.template run<Pair>(random_tensor(shape));
          const auto [expected_y, expected_summary] = tagger(random_tensor(shape));
          CHECK(y == Near{expected_y});
          CHECK(summary == Near{expected_summary});
        }
      },
      sentences);
  const auto lines = [&](int length) {
    return std::ranges::count(text_of(compile(tagger, Spec{DType::f32, {2, length, 3}})), '\n');
  };
  CHECK(lines(1000) == lines(10));
}

TEST_CASE("a recurrent layer that keeps its state gives the same in blocks, empty ones included") {
  Stream stream;
  initialize(stream);
  const Tensor x = random_tensor({12, 1, 2});
  const Tensor whole = std::get<0>(stream.lstm(x));
  in_every_way(
      stream,
      [&](auto& run) {
        int start = 0;
        for (const int length : {1, 4, 0, 7}) {
          CHECK(run(x.narrow(0, start, length)) == Near{whole.narrow(0, start, length)});
          start += length;
        }
      },
      spec<float, dim("length", 8), 1, 2>);
}

TEST_CASE("recurrent parameters have PyTorch's names, order and distribution") {
  nn::GRU gru{40, 25, {.num_layers = 2, .bias = false, .bidirectional = true}};
  initialize(gru);
  std::string names;
  for (auto&& [name, parameter] : named_parameters(gru)) {
    names += name + ' ';
    CHECK(abs(parameter).amax().item<float>() <= 0.2F);
    CHECK(parameter.amax().item<float>() > 0.19F);
    CHECK(parameter.amin().item<float>() < -0.19F);
  }
  CHECK(names ==
        "weight_ih_l0 weight_hh_l0 weight_ih_l0_reverse weight_hh_l0_reverse "
        "weight_ih_l1 weight_hh_l1 weight_ih_l1_reverse weight_hh_l1_reverse ");
}

TEST_CASE("a recurrent layer says what is wrong") {
  nn::GRU gru{3, 4, {.num_layers = 2, .dropout = 0.1}};
  CHECK_ERROR("weight_ih_l0: ", gru(zeros({5, 2, 3})));
  initialize(gru);
  CHECK_ERROR("the state is [2, batch, 4] for this input, not [1, 2, 4]", gru(zeros({5, 2, 3}), zeros({1, 2, 4})));
  CHECK_ERROR("input and state have one batch size", gru(zeros({5, 2, 3}), zeros({2, 1, 4})));
}

}  // namespace
