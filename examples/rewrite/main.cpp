// Finds each x * sigmoid(x) that was written by hand, and puts the one operator silu in its place.
#include <iostream>

#include <wick/wick.hpp>

#include "../saving.hpp"

namespace {

using wick::Tensor;

struct Gated {
  wick::nn::Linear up{4, 16};
  wick::nn::Linear down{16, 2};
  WICK_MODULE(Gated, up, down);

  static Tensor swish(const Tensor& x) { return x * sigmoid(x); }

  Tensor forward(const Tensor& x) const {
    const Tensor y = down(swish(up(swish(x))));
    const Tensor z = wick::cond(y.sum() > 0.0, [&] { return swish(y); }, [&] { return y; });
    // This one stays, since its sigmoid has another user.
    const Tensor gate = sigmoid(z);
    return z * gate + gate;
  }
};

}  // namespace

int main() {
  Gated net;
  wick::initialize(net, /*seed=*/0);
  wick::Graph graph = wick::trace(net, wick::spec<float, wick::dim("batch", 8), 4>);

  const auto fused = [](const Tensor& x) { return silu(x); };
  const int matches = wick::replace_pattern(graph, Gated::swish, fused, wick::spec<float, 1>);
  std::cout << graph << "\nreplaced " << matches << " matches, which leaves " << graph.count("silu") << " silu and "
            << graph.count("sigmoid") << " sigmoid\n";

  const Tensor x = wick::arange(12).reshape({3, 4}) / 4.0 - 1.0;
  const wick::Program program = wick::compile(net, graph);
  examples::save_if_asked(program, {x});
  const bool agrees = allclose(wick::Instance{program}.run(x), net(x), /*rtol=*/1e-4, /*atol=*/1e-5);
  std::cout << "the program " << (agrees ? "agrees" : "does not agree") << " with the module\n";
  return agrees ? 0 : 1;
}
