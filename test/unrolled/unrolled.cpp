// The class Unrolled, and what it refuses.
#include "calls.hpp"

using namespace wick;
using namespace wick::test;

namespace {

struct Meter {
  Parameter gain{2};
  State total{spec<float, 2>, 10};
  Buffer peak{spec<float, 2>, 0};
  Attribute<int> calls{100};
  std::int64_t step = 1;
  WICK_MODULE(Meter, gain, total, peak, calls, step);

  constexpr Tensor forward(const Tensor& x) {
    total += x * gain;
    peak = maximum(peak, x);
    calls += step;
    return total;
  }
};

constexpr auto meter_graph = static_trace<Meter, spec<float, 2>>;

Meter loaded_meter() {
  Meter meter;
  meter.gain = floats({2, 3});
  meter.peak = floats({0, 5});
  return meter;
}

struct Exchange {
  WICK_MODULE(Exchange);
  constexpr std::tuple<Tensor, Tensor> forward(const Tensor& a, const Tensor& b) const { return {b, flip(a, 0)}; }
};

struct Reverse {
  WICK_MODULE(Reverse);
  constexpr Tensor forward(const Tensor& x) const { return -flip(x, 0); }
};

/// What `to_header` would write for a meter with gains of 2 and everything else zero.
constexpr auto meter_weights = [] {
  constexpr const auto& plan = plan_of<meter_graph>;
  std::array<unsigned char, plan.weight_bytes> bytes{};
  std::ranges::copy(std::bit_cast<std::array<unsigned char, 8>>(plan.layout), bytes.begin());
  std::ranges::copy(std::bit_cast<std::array<unsigned char, 8>>(std::array{2.F, 2.F}),
                    bytes.begin() + plan.recipe.fills[0].to);
  return bytes;
}();

template <int Case>
struct Unsupported {
  nn::Embedding table{4, 2};
  nn::CausalConv1d causal{1, 1, 2};
  WICK_MODULE(Unsupported, table, causal);

  constexpr Tensor forward(const Tensor& x) {
    if constexpr (Case == 0) return table(argmax(x));
    if constexpr (Case == 1)
      return while_loop([](const Tensor& y) { return sum(y) < 9; }, [](const Tensor& y) { return y + 1; }, x);
    if constexpr (Case == 2) check(sum(x) > 0, "the sum is positive");
    if constexpr (Case == 3) return 7 % argmax(x);
    if constexpr (Case == 4) return softmax(to(x, DType::f64), 0);
    if constexpr (Case == 5) return to(x, DType::f16);
    if constexpr (Case == 6) return to(table.weight, DType::f16);
    if constexpr (Case == 7) return amax(x) + sum(narrow(x, 0, 0, 0));
    if constexpr (Case == 8) return narrow(x, 0, 0, to_size(argmax(x), 3));
    if constexpr (Case == 9) return causal.position = argmax(x), causal(reshape(x, {1, 3}));
    return x;
  }
};

/// The text of the compile error.
template <int Case>
std::string refusal() {
  static constexpr auto error =
      detail::unrolled::draft<std::remove_const_t<decltype(static_trace<Unsupported<Case>, spec<float, 3>>)>>.error;
  return {error.items, static_cast<std::size_t>(error.count)};
}

}  // namespace

TEST_CASE("an unrolled model's slots can be read, changed and reset") {
  Unrolled<meter_graph> model{loaded_meter()};
  CHECK(call(model, floats({1, 2})) == Elements{{12, 16}});
  CHECK(tensor(model.slot<"peak">()) == Elements{{1, 5}});
  CHECK(model.slot<"calls">()[0] == 101);
  model.slot<"total">()[1] = -6;
  CHECK(call(model, floats({1, 2})) == Elements{{14, 0}});
  model.reset();
  CHECK(tensor(model.slot<"total">()) == Elements{{10, 10}});
  CHECK(tensor(model.slot<"peak">()) == Elements{{0, 5}});
  CHECK(model.slot<"calls">()[0] == 100);
}

TEST_CASE("a copy of an unrolled model is a model of its own") {
  auto original = std::make_unique<Unrolled<meter_graph>>(loaded_meter());
  call(*original, floats({1, 1}));
  Unrolled<meter_graph> copy = *original;
  CHECK(call(*original, floats({5, 5})) == Elements{{22, 28}});
  original.reset();
  CHECK(call(copy, floats({1, 1})) == Elements{{14, 16}});
}

TEST_CASE("an unrolled model's results may overlap its inputs") {
  std::array<float, 2> a{1, 2};
  std::array<float, 2> b{3, 4};
  Unrolled<static_trace<Exchange, spec<float, 2>, spec<float, 2>>>{Exchange{}}(a, b, a, b);
  CHECK(a == std::array<float, 2>{3, 4});
  CHECK(b == std::array<float, 2>{2, 1});

  const Tensor x = arange(40, DType::f32);
  std::array<float, 40> both{};
  std::ranges::copy(x.span<float>(), both.begin());
  Unrolled<static_trace<Reverse, spec<float, 40>>>{Reverse{}}(both, both);
  CHECK(tensor(both) == Near{-flip(x, 0)});
}

TEST_CASE("an unrolled model reads constant weights where they lie") {
  Unrolled<meter_graph, meter_weights> model;
  static_assert(sizeof model < sizeof(Unrolled<meter_graph>));
  CHECK(call(model, floats({1, 2})) == Elements{{2, 4}});
  CHECK(call(model, floats({1, 2})) == Elements{{4, 8}});
}

TEST_CASE("to_header writes an unrolled model's weights") {
  const Unrolled<meter_graph> model{loaded_meter()};
  const std::string header = to_header(model, "meter");
  CHECK_CONTAINS(header, "namespace meter {");
  std::istringstream numbers{header.substr(header.find("weights[] = {") + std::strlen("weights[] = {"))};
  std::vector<int> bytes;
  for (int byte = 0; numbers >> byte; numbers.ignore()) bytes.push_back(byte);
  CHECK(std::ranges::equal(bytes, model.weights()));
  CHECK_ERROR("'a meter' is not a C++ identifier", to_header(model, "a meter"));
}

TEST_CASE("an unrolled model needs the traced module, loaded") {
  CHECK_ERROR("gain: ", Unrolled<meter_graph>{Meter{}});
  Meter meter = loaded_meter();
  meter.step = 2;
  CHECK_ERROR("step: the graph of forward was traced with", Unrolled<meter_graph>{meter});
}

TEST_CASE("Unrolled names the node that it cannot run, and why") {
  CHECK_CONTAINS(refusal<0>(), "cannot run embedding in table at unrolled.cpp:");
  CHECK_CONTAINS(refusal<1>(), "cannot run loop at unrolled.cpp:");
  CHECK_CONTAINS(refusal<2>(), "it may fail or has an effect");
  CHECK_CONTAINS(refusal<3>(), "an integer divisor must be a number other than 0");
  CHECK_CONTAINS(refusal<4>(), "only for f32");
  CHECK_CONTAINS(refusal<5>(), "a 16-bit type");
  CHECK_CONTAINS(refusal<6>(), "a 16-bit type");
  CHECK_CONTAINS(refusal<7>(), "an operand is empty");
  CHECK_CONTAINS(refusal<8>(), "a size is dynamic");
  CHECK_CONTAINS(refusal<9>(), "only the layer itself may change its position");
}
