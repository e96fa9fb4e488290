// Generators, the random operators, and dropout in training mode.
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// Philox4x32-10, one block at a time.
std::array<std::uint32_t, 4> plain_philox(std::array<std::uint32_t, 4> words, std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = words[0] * std::uint64_t{0xd2511f53};
    const std::uint64_t b = words[2] * std::uint64_t{0xcd9e8d57};
    words = {static_cast<std::uint32_t>(b >> 32) ^ words[1] ^ key[0], static_cast<std::uint32_t>(b),
             static_cast<std::uint32_t>(a >> 32) ^ words[3] ^ key[1], static_cast<std::uint32_t>(a)};
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  }
  return words;
}

TEST_CASE("a draw is Philox4x32-10 of the seed, the offset and the position") {
  // The algorithm's published answer for a counter and a key of zeros.
  REQUIRE(plain_philox({}, {}) == std::array<std::uint32_t, 4>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  Generator generator{.seed = 0x500000007, .offset = 0x200000003};
  const Tensor narrow = rand({150}, generator);
  const Tensor wide = rand({75}, generator, DType::f64);
  for (std::uint32_t at = 0; at < 150; ++at)
    CHECK(narrow.span<float>()[at] * 0x1p24f ==
          static_cast<float>(plain_philox({at / 4, 0, 3, 2}, {7, 5})[at % 4] >> 8));
  for (std::uint32_t at = 0; at < 75; ++at)
    CHECK(std::floor(wide.span<double>()[at] * 0x1p32) == plain_philox({at / 2, 0, 4, 2}, {7, 5})[at % 2 * 2 + 1]);
}

TEST_CASE("random operators have their distributions, and refuse what has none") {
  Generator generator;
  const Tensor normal = randn({20000}, generator);
  for (const double z : {-2.0, -1.0, 0.0, 0.5, 3.0}) CHECK(has_share(normal < z, std::erfc(-z / std::sqrt(2)) / 2));
  const Tensor dice = randint(-2, 4, {6000}, generator);
  for (int face = -3; face <= 4; ++face) CHECK(has_share(dice == face, face >= -2 && face < 4 ? 1.0 / 6 : 0));
  for (const double p : {0.0, 0.3, 1.0}) CHECK(has_share(bernoulli(full({5000}, p), generator), p));
  const Tensor order = randperm(50, generator);
  CHECK(equal(order.index_select(0, argsort(order)), arange(50)));
  CHECK_FALSE(equal(order, arange(50)));

  const Tensor dropped = dropout(full({5000}, 3.0), 0.25, true, generator);
  CHECK(has_share(dropped == 0, 0.25));
  CHECK(all((dropped == 0) | (dropped == 4)).item<bool>());
  CHECK(dropout(ones({2}), 1, true, generator) == Elements{{0, 0}});

  const std::int64_t drawn = generator.offset.value();
  CHECK_ERROR("rand: needs f32 or f64, not i64", rand({2}, generator, DType::i64));
  CHECK_ERROR("randn: needs f32 or f64, not i64", randn_like(arange(2), generator));
  CHECK_ERROR("randint: needs from 1", randint(3, 3, {2}, generator));
  CHECK_ERROR("negative", rand({-2}, generator));
  CHECK_ERROR("p must be from 0 to 1", dropout(ones({2}), 2, true, generator));
  CHECK(generator.offset.value() == drawn);
}

/// Two equal calls, a call without a tensor operand, and one in a loop: what passes like to merge, fold and hoist.
struct Noise {
  Generator generator;
  WICK_MODULE(Noise, generator);

  constexpr Tensor forward(const Tensor& x) {
    const Tensor first = rand_like(x, generator);
    const Tensor second = rand_like(x, generator);
    const Tensor fixed = rand({2}, generator);
    const auto step = [&](const Tensor& carried, const Tensor&) { return std::pair{carried, rand({}, generator)}; };
    return cat({first, second, fixed, scan(step, x, x).second});
  }
};

TEST_CASE("every draw is fresh, and the same eagerly and from bytecode") {
  Noise noise;
  initialize(noise, 7);
  noise(zeros({1}));
  Noise reference = noise;
  const Tensor first = reference(zeros({3}));
  const Tensor expected = cat({first, reference(zeros({5}))});
  CHECK((expected.unsqueeze(1) == expected).sum().item<std::int64_t>() == expected.numel().value());
  const auto check_way = [&](Runner<Noise>& run) {
    const Tensor start = run(zeros({3}));
    CHECK(equal(cat({start, run(zeros({5}))}), expected));
  };
  in_every_way(noise, check_way, spec<float, dim("count", 8)>);
  check_tracers_agree<Noise, spec<float, 3>>();
}

struct TwoDropouts {
  std::array<nn::Dropout, 2> layers{};
  WICK_MODULE(TwoDropouts, layers);

  constexpr TwoDropouts() { train(*this); }
  constexpr Tensor forward(const Tensor& x) const { return stack({layers[0](x), layers[1](x)}); }
};

TEST_CASE("two dropouts never share a mask, and a seed repeats both") {
  const Tensor x = ones({2000});
  const auto are_independent = [](const Tensor& y) { return has_share(y.select(0, 0) == y.select(0, 1), 0.5); };
  TwoDropouts net;
  in_every_way(net, [&](Runner<TwoDropouts>& run) { CHECK(are_independent(run(x))); }, x);
  check_tracers_agree<TwoDropouts, spec<float, 3>>();

  initialize(net, 1);
  const Tensor seeded = net(x);
  CHECK(are_independent(seeded));
  reset(net);
  CHECK_FALSE(equal(net(x), seeded));
  manual_seed(net, 2);
  CHECK_FALSE(equal(net(x), seeded));
  manual_seed(net, 1);
  train(net);
  CHECK(equal(net(x), seeded));

  net.layers[1] = net.layers[0];
  train(net);
  CHECK(are_independent(net(x)));
  eval(net);
  CHECK(equal(net(x), ones({2, 2000})));
}

TEST_CASE("attention drops its weights, whatever hides keys from it") {
  const Tensor query = random_tensor({4, 3, 5});
  const Tensor key = random_tensor({2, 6, 5}, 2);
  const Tensor value = random_tensor({2, 6, 2}, 3);
  const Tensor visible = (random_tensor({3, 6}) > 0) & (arange(3).unsqueeze(1) > 0);
  for (const std::optional<Tensor>& mask : {std::optional<Tensor>{}, {visible}, {log(visible)}}) {
    Generator generator;
    Generator twin;
    // With the identity for values, attention gives its weights.
    const Tensor weights = scaled_dot_product_attention(query, key, eye(6).expand({2, 6, 6}), mask, 0, !mask, {}, true);
    CHECK(scaled_dot_product_attention(query, key, value, mask, 0.4, !mask, {}, true, generator) ==
          Near{matmul(dropout(weights, 0.4, true, twin), value.repeat_interleave(2, 0))});
  }
}

struct DroppingLayers {
  nn::TransformerEncoderLayer encoder{4, 2, {.dim_feedforward = 8, .dropout = 0.3}};
  nn::MultiheadAttention attention{4, 2, {.dropout = 0.3}};
  nn::GRU gru{4, 4, {.num_layers = 2, .dropout = 0.3}};
  WICK_MODULE(DroppingLayers, encoder, attention, gru);

  Tensor forward(const Tensor& x) const {
    return stack(
        {encoder(x), attention(x, x, x).first, attention(x, x, x, std::nullopt, false).first, std::get<0>(gru(x))});
  }
};

TEST_CASE("attention, transformer and recurrent layers drop elements in training only") {
  DroppingLayers net;
  initialize(net);
  const Tensor x = random_tensor({5, 2, 4});
  const Tensor plain = net(x);
  CHECK(equal(net(x), plain));
  train(net);
  DroppingLayers reference = net;
  const Tensor first = reference(x);
  const Tensor second = reference(x);
  for (const Tensor& other : {plain, second}) CHECK(all(abs(first - other).amax({1, 2, 3}) > 1e-3).item<bool>());
  const auto check_way = [&](Runner<DroppingLayers>& run) {
    CHECK(run(x) == Near{first});
    CHECK(run(x) == Near{second});
  };
  in_every_way(net, check_way, spec<float, dim("length", 6), 2, 4>);
}

}  // namespace
