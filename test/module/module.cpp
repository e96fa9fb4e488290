#include <map>

#include <boost/hana/at_key.hpp>

#include "support/checks.hpp"

namespace vendor {
struct Scale {
  wick::Parameter factor{2};
  constexpr wick::Tensor forward(const wick::Tensor& x) const { return x * factor; }
};
}  // namespace vendor
WICK_ADAPT(vendor::Scale, factor);

namespace {

using namespace wick;
using namespace wick::test;

struct Block {
  nn::Linear fc1{2, 3};
  nn::Linear fc2{3, 2, {.bias = false}};
  bool training = false;
  WICK_MODULE(Block, fc1, fc2, training);
  constexpr Tensor forward(const Tensor& x) const { return fc2(relu(fc1(x))); }
};

struct Everything {
  std::vector<Block> blocks{2};
  std::optional<Block> absent;
  std::map<std::string, nn::Linear> heads{{"left", {2, 1}}};
  std::tuple<vendor::Scale, Parameter> pair{vendor::Scale{}, Parameter{1}};
  Buffer mean{2};
  State h{spec<float, 2>, 1.0};
  std::array<int, 2> sizes{3, 4};
  int calls = 0;
  WICK_MODULE(Everything, blocks, absent, heads, pair, named(mean, "running_mean"), h, sizes, ignore(calls));

  Tensor forward(Tensor x) {
    for (const Block& block : blocks) x = block(x);
    h = h + call(std::get<0>(pair), x) - mean;
    return heads.at("left")(h) + std::get<1>(pair);
  }
};

template <class List>
std::string names_of(const List& list) {
  std::string names;
  for (auto&& [name, tensor] : list) names += name + ' ';
  return names;
}

TEST_CASE("members are named as PyTorch names them") {
  Everything net;
  CHECK(names_of(named_parameters(net)) ==
        "blocks.0.fc1.weight blocks.0.fc1.bias blocks.0.fc2.weight blocks.1.fc1.weight blocks.1.fc1.bias "
        "blocks.1.fc2.weight heads.left.weight heads.left.bias pair.0.factor pair.1 ");
  CHECK(names_of(named_buffers(net)) == "running_mean ");
  CHECK_CONTAINS(summary(net), "Everything (36 parameters)\n  blocks: list of 2 (30 parameters)\n");
  CHECK_CONTAINS(summary(net), "        weight: Parameter f32[3, 2]\n");
}

TEST_CASE("a module is an aggregate and a Hana struct") {
  namespace hana = boost::hana;
  static_assert(std::is_aggregate_v<Block> && hana::Struct<Block>::value);
  static_assert(hana::Struct<vendor::Scale>::value);
  static_assert(hana::at_key(Block{.training = true}, BOOST_HANA_STRING("training")));
  std::string names;
  hana::for_each(Block{}, [&](const auto& member) { names += hana::first(member).c_str(); });
  CHECK(names == "fc1fc2training");
}

TEST_CASE("train, eval and reset reach the whole tree") {
  Everything net;
  initialize(net);
  train(net);
  CHECK(net.blocks[1].training);
  eval(net);
  CHECK_FALSE(net.blocks[1].training);
  const Tensor first = net(ones({2}));
  CHECK_FALSE(equal(net(ones({2})), first));
  reset(net);
  CHECK(net.h == Elements{{1, 1}});
  in_every_way(net, [&](auto& model) { CHECK(model(ones({2})) == Near{first}); }, spec<float, 2>);
}

TEST_CASE("initialize is seeded and draws from PyTorch's distributions") {
  nn::Linear a{400, 100};
  nn::Linear b = a;
  initialize(a, 3);
  initialize(b, 3);
  CHECK(equal(a.weight, b.weight));
  initialize(b, 4);
  CHECK_FALSE(equal(a.weight, b.weight));
  CHECK(a.weight.abs().amax().item<double>() == doctest::Approx(0.05).epsilon(0.001).scale(0));
  CHECK(a.weight.square().mean().item<double>() == doctest::Approx(0.05 * 0.05 / 3).epsilon(0.02).scale(0));
  nn::Embedding table{200, 100, {.padding_idx = 1}};
  initialize(table);
  CHECK(table.weight.square().mean().item<double>() == doctest::Approx(1).epsilon(0.02));
  CHECK(table.weight.select(0, 1).abs().sum().item<double>() == 0);
}

TEST_CASE("assigning a member changes its value, not its type or start value") {
  State a{spec<float, 2>, 1.0};
  const State b{spec<float, 2>, 2.0};
  const Tensor before = a;
  a = b;
  CHECK(a == Elements{{2, 2}});
  CHECK(before == Elements{{1, 1}});
  CHECK(start_value_of(a) == Elements{{1, 1}});
  CHECK_ERROR("a member keeps its type: f32[3] against f32[2]", a = zeros({3}));
  CHECK_ERROR("i64[2] against f32[2]", a = arange(2));
  CHECK(a == Elements{{2, 2}});
  Block block;
  block.fc2 = nn::Linear{3, 7};
  CHECK(block.fc2.weight.shape() == Shape{7, 3});
}

TEST_CASE("an eager error gives the module's path and the user's line") {
  Everything net;
  initialize(net);
  net.blocks[1].fc2 = nn::Linear{4, 2};
  CHECK_ERROR("blocks.1.fc2.weight: linear: this parameter or buffer is not loaded", net(ones({2})));
  initialize(net);
  const std::string eager = error_of([&] { return net(ones({2})); });
  CHECK_CONTAINS(eager, "blocks.1.fc2: linear: input features differ: [3] against weight [2, 4] (module.cpp:");
  CHECK(eager == error_of([&] { return trace(net, spec<float, 2>); }));
}

}  // namespace
