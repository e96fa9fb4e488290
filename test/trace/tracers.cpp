// The compiler's trace against the one at start-up.
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Attention {
  nn::Linear qkv{64, 192};
  nn::Linear out{64, 64};
  WICK_MODULE(Attention, qkv, out);

  constexpr Tensor forward(const Tensor& x) const {
    const Size length = x.size(1);
    const auto heads = [&](const Tensor& t) { return t.reshape({t.size(0), length, 4, -1}).transpose(1, 2); };
    const auto [q, k, v] = qkv(x).chunk<3>(-1);
    const Tensor scores = matmul(heads(q), heads(k).transpose(-1, -2)) / wick::sqrt(16);
    const Tensor weights = softmax(scores.masked_fill(triu(ones({length, length}), 1) > 0, -1e9), -1);
    return out(matmul(weights, heads(v)).transpose(1, 2).flatten(2));
  }
};

struct TransformerBlock {
  nn::LayerNorm norm1{64};
  Attention attention;
  nn::LayerNorm norm2{64};
  nn::Linear fc1{64, 256};
  nn::Linear fc2{256, 64};
  WICK_MODULE(TransformerBlock, norm1, attention, norm2, fc1, fc2);

  constexpr Tensor forward(Tensor x) const {
    x += attention(norm1(x));
    return x + fc2(gelu(fc1(norm2(x))));
  }
};

template <std::size_t Blocks>
struct Transformer {
  nn::Embedding tokens{100, 64};
  nn::Embedding positions{32, 64};
  std::array<TransformerBlock, Blocks> blocks{};
  WICK_MODULE(Transformer, tokens, positions, blocks);

  constexpr Tensor forward(const Tensor& ids) const {
    Tensor x = tokens(ids) + positions(arange(ids.size(1)));
    for (const TransformerBlock& block : blocks) x = block(x);
    return linear(x, tokens.weight);
  }
};

TEST_CASE("a 12-block transformer traces within the compiler's default limits") {
  constexpr auto ids = spec<std::int64_t, 1, 16>;
  static_assert(static_trace<Transformer<12>, ids>.output_shape(0) == Shape{1, 16, 100});
  check_tracers_agree<Transformer<12>, ids>();
  CHECK(trace(Transformer<12>{}, ids).count("linear") == 49);
}

TEST_CASE("dynamic dimensions go through a transformer") {
  constexpr auto ids = spec<std::int64_t, dim("batch", 4), dim("tokens", 32)>;
  check_tracers_agree<Transformer<12>, ids>();
  Transformer<2> net;
  initialize(net);
  CHECK_CONTAINS(text_of(trace(net, ids)), "f32[batch<=4, 4, tokens<=32, 16] = permute");
  const auto check = [&](auto& model) {
    for (const Shape& shape : {Shape{1, 5}, Shape{4, 32}, Shape{2, 1}}) {
      const Tensor input = (arange(shape.numel()) * 7 % 100).reshape(shape);
      CHECK(model(input) == Near{net(input)});
    }
  };
  in_every_way(net, check, ids);
}

constexpr Tensor squash(const Tensor& x) { return tanh(x); }

struct Mixed {
  nn::Conv1d conv{2, 4, 3, {.padding = "same"}};
  nn::LSTMCell cell{4, 4};
  State h{1, 4};
  State c{1, 4};
  State steps{spec<std::int64_t>};
  Attribute<double> gain{2.0};
  Tensor (*activation)(const Tensor&) = squash;
  bool is_doubled = true;
  WICK_MODULE(Mixed, conv, cell, h, c, steps, gain, activation, is_doubled, method(clear));

  constexpr std::tuple<Tensor, std::vector<Tensor>> forward(const Tensor& x, const std::optional<Tensor>& offset) {
    Tensor y = is_doubled ? conv(x) * 2 : conv(x);
    y += offset ? *offset : zeros({5});
    std::tie(h, c) = cell(activation(y).mean(-1) + tensor({1.F, 2.F, 3.F, 4.F}).exp(), {h, c});
    steps += 1;
    return {h * gain + c * (gain / 2), {steps, zeros({2})}};
  }
  constexpr void clear() { h = c = 0; }
};

struct LongChain {
  WICK_MODULE(LongChain);
  constexpr Tensor forward(const Tensor& x) const {
    Tensor t = zeros({2});
    for (int step = 0; step < 600; ++step) t = -t;
    return x + t;
  }
};

TEST_CASE("the two tracers give equal graphs") {
  constexpr auto x = spec<float, 1, 2, 5>;
  check_tracers_agree<Mixed, x, spec<float, 5>>();
  check_tracers_agree<Mixed, x, std::nullopt>();
  check_tracers_agree<Mixed, method<"clear">()>();
  check_tracers_agree<LongChain, spec<float, 2>>();
  CHECK(static_trace<Mixed, x, std::nullopt> != trace(Mixed{}, x, spec<float, 5>));
  CHECK(static_trace<Mixed, x, std::nullopt> != trace(Mixed{.is_doubled = false}, x, std::nullopt));
}

TEST_CASE("a graph from the compiler runs as the module does") {
  Mixed net;
  initialize(net);
  Instance model{compile(net, static_trace<Mixed, spec<float, 1, 2, 5>, std::nullopt>, method<"clear">())};
  for (int step = 1; step <= 3; ++step) {
    const Tensor x = random_tensor({1, 2, 5}, static_cast<unsigned>(step));
    const auto [y, rest] = model.run<std::tuple<Tensor, std::vector<Tensor>>>(x, std::nullopt);
    CHECK(y == Near{std::get<0>(net(x, std::nullopt))});
    REQUIRE(rest.size() == 2);
    CHECK(rest[0].item<int>() == step);
    if (step != 2) continue;
    model.run<void>("clear");
    net.clear();
  }
}

struct Mismatched {
  nn::Linear fc1{64, 32};
  nn::Linear fc2{48, 10};
  WICK_MODULE(Mismatched, fc1, fc2);
  static constexpr int line = __LINE__ + 1;
  constexpr Tensor forward(const Tensor& x) const { return fc2(relu(fc1(x))).transpose(0, 1).flatten().chunk<2>()[1]; }
};

struct HoldsMismatched {
  std::array<Mismatched, 2> blocks{};
  WICK_MODULE(HoldsMismatched, blocks);
  constexpr Tensor forward(const Tensor& x) const { return blocks[1](x); }
};

template <int Which>
struct Mistake {
  State unlisted{2};
  int step = 0;
  WICK_MODULE(Mistake, step, ignore(unlisted));

  constexpr Tensor forward(const Tensor& x) {
    if (Which == 0) return x + (ones({2}) + ones({3}));
    if (Which == 1) return x.unsqueeze(5);
    if (Which == 2) return x * x.size(0).value();
    if (Which == 3) return x.sum() > 0 ? x : -x;
    if (Which == 4) return x + unlisted;
    if (Which == 5) return x + zeros({2}).sum(4);
    ++step;
    return x;
  }
};

template <int Which>
std::string error_of_both() {
  constexpr auto x = spec<float, dim("n", 4)>;
  const std::string message = error_of([&] { return trace(Mistake<Which>{}, x); });
  CHECK(message == static_error<Mistake<Which>, x>());
  return message;
}

TEST_CASE("a mistake has the same text in the compiler and at start-up") {
  const std::string expected =
      "blocks.1.fc2: linear: input features differ: [1, 32] against weight [10, 48] (tracers.cpp:" +
      std::to_string(Mismatched::line) + ")";
  CHECK(static_error<HoldsMismatched, spec<float, 1, 64>>() == expected);
  CHECK(error_of([] { return trace(HoldsMismatched{}, spec<float, 1, 64>); }) == expected);
  CHECK_CONTAINS(error_of_both<0>(), "add: shapes do not broadcast: [2] against [3] (tracers.cpp:");
  CHECK_CONTAINS(error_of_both<1>(), "unsqueeze: dimension 5 is out of range for [n] (tracers.cpp:");
  CHECK_CONTAINS(error_of_both<2>(), "a dynamic size is used as a C++ number");
  CHECK_CONTAINS(error_of_both<3>(), "wick::cond");
  CHECK_CONTAINS(error_of_both<4>(), "WICK_MODULE");
  CHECK_CONTAINS(error_of_both<5>(), "sum: dimension 4 is out of range for [2]");
  CHECK_CONTAINS(error_of_both<6>(), "step: the method changes this member from 0 to 1");
}

}  // namespace
