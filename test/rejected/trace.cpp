#include <wick/wick.hpp>

namespace {

struct Block {
  wick::nn::Linear fc1{64, 32};
  wick::nn::Linear fc2{48, 10};
  WICK_MODULE(Block, fc1, fc2);
  constexpr wick::Tensor forward(const wick::Tensor& x) const { return fc2(relu(fc1(x))); }
};

struct Net {
  std::array<Block, 2> blocks{};
  WICK_MODULE(Net, blocks);
  constexpr wick::Tensor forward(const wick::Tensor& x) const { return blocks[1](x); }
};

}  // namespace

#if CASE == 1
// error: blocks.1.fc2: linear: input features differ: [1, 32] against weight [10, 48] (trace.cpp:9)
// lines: 20
constexpr auto graph = wick::static_trace<Net, wick::spec<float, 1, 64>>;
static_assert(graph.output_shape(0) == wick::Shape{1, 10});
#endif

#if CASE == 2
// error: it cannot be erased while
constexpr auto graph = wick::static_trace<wick::nn::ReLU, wick::spec<float, 4>>;
constexpr auto edited = wick::static_transform<graph, [](wick::Graph& g) { g.erase(g.producer(g.outputs()[0])); }>;
#endif
