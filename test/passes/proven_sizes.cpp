// The tracer may prove a size fixed that a shape rule, which sees only bounds, takes for dynamic. No edit may mind.
#include "support/graphs.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// One or two rows, which a stride of 2 makes exactly one.
Tensor with_a_first_row(const Tensor& x) { return pad(x, {0, 0, 1, 0}, "constant", 1); }

Tensor normed(const Tensor& x) {
  const Tensor ones_by_channel = ones({x.size(1)});
  return batch_norm(x, ones_by_channel * 6, ones_by_channel, ones_by_channel * 2, ones_by_channel * 3, false, 0.1, 1);
}

TEST_CASE("V40: a batch norm folds into a layer without a bias whose dynamic size can only be 1") {
  const Body images = BODY(return {normed(conv2d(with_a_first_row(x), ones({16, 8, 1, 1}), std::nullopt, 2))});
  const Body signals = BODY(return {normed(conv1d(with_a_first_row(x).sum(-1), ones({16, 8, 1}), std::nullopt, 2))});
  for (const Body& body : {images, signals}) {
    const Graph graph = graph_of(body, spec<float, 1, 8, dim("rows", 1), 1>);
    CHECK_FALSE(graph.is_dynamic(graph.outputs()[0]));
    for (const bool fuse : {false, true}) {
      const Program program = compile(body, graph, CompileOptions{.fuse = fuse});
      CHECK_FALSE(operators_of(program).contains("batch_norm"));
      for (const int rows : {0, 1}) {
        // Only the row of ones is read: (8 - 2) / 2 * 6 + 1.
        const Tensor y = Instance{program}.run<Tensors>(random_tensor({1, 8, rows, 1}), zeros({2}))[0];
        CHECK(y.flatten() == Elements{std::vector(16, 19.0)});
      }
    }
  }
}

TEST_CASE("V40: a copy of such a layer may gain a bias, but not a taller image") {
  Graph graph = graph_of(BODY(return {conv2d(with_a_first_row(x), ones({2, 8, 1, 1}), std::nullopt, 2)}),
                         spec<float, 1, 8, dim("rows", 1), 1>);
  const Node layer = find_node(graph, "conv2d");
  const Graph::Values operands = graph.operands(layer);
  const Node copy = graph.insert_copy(graph.output(), layer, {operands[0], operands[1], graph.inputs()[1]});
  CHECK(graph.can_replace(graph.results(layer)[0], graph.results(copy)[0]));
  const Value taller = graph.insert(graph.output(), "cat", {operands[0], operands[0]}, {2});
  CHECK_EDIT_REFUSED("the types differ", graph.insert_copy(graph.output(), layer, {taller, operands[1]}));
}

struct Switched {
  Buffer level{spec<float>, 1.0};
  WICK_MODULE(Switched, level);

  /// The fourth element is read only if there is one.
  Tensor forward(const Tensor& first, const Tensor& second) const {
    const Tensor x = cond(level > 0, [&] { return first; }, [&] { return second; });
    return cond(full({}, x.size(0), DType::i64) > 3, [&] { return x.select(0, 3); }, [&] { return x.sum(); });
  }
};

TEST_CASE("V40: a branch on a constant stays if its lower bounds would prove a node wrong that never runs") {
  const auto check = [](auto& run) { CHECK(run(floats({1, 2}), floats({3, 4, 5, 6})) == Elements{{3}, Shape{}}); };
  in_every_way(Switched{}, check, spec<float, dim("few", 2)>, spec<float, dim("many", 5)>);
}

}  // namespace
