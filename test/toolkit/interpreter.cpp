#include "support/graphs.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct EveryKind {
  nn::ReLU leaf;
  State total{spec<float, 2>, 1.0};
  Attribute<double> gain{1.0};
  WICK_MODULE(EveryKind, leaf, total, gain, host(twice), method(forward, x, arg(shift, 1.0)));

  static Tensor twice(const Tensor& x) { return x * 2; }
  std::pair<Tensor, Tensor> forward(const Tensor& x, Scalar shift) {
    total += leaf(call<"twice">(*this, x)) * floats({1, 2});
    const Tensor chosen = cond(x.sum() > 0, [&] { return exp(x); }, [&] { return -x; });
    const Tensor grown = while_loop([](Tensor v) { return v.sum() < 30; }, [](Tensor v) { return v + v; }, total);
    const auto step = [](Tensor sum, Tensor item) { return std::pair{sum + item, sum}; };
    return {chosen * gain + shift, scan(step, x.sum(), grown).second};
  }
};

/// Counts the nodes of each kind twice: in the step for any node, and in the step for the kind.
struct Census : Interpreter {
  using Interpreter::Interpreter;
  std::map<NodeKind, int> any;
  std::map<NodeKind, int> own;
  std::map<std::string_view, int> operations;

  Tensors run_node(Node node, const Tensors& operands) override {
    ++any[graph().kind(node)];
    ++operations[graph().operation(node)];
    return Interpreter::run_node(node, operands);
  }
#define COUNT_STEP(kind)                                      \
  Tensors kind(Node node, const Tensors& operands) override { \
    ++own[NodeKind::kind];                                    \
    return Interpreter::kind(node, operands);                 \
  }
  COUNT_STEP(placeholder)
  COUNT_STEP(get_attr)
  COUNT_STEP(set_attr)
  COUNT_STEP(constant)
  COUNT_STEP(call_function)
  COUNT_STEP(call_method)
  COUNT_STEP(call_module)
  COUNT_STEP(cond)
  COUNT_STEP(loop)
  COUNT_STEP(scan)
  COUNT_STEP(output)
#undef COUNT_STEP
};

TEST_CASE("F14: an interpreter takes each node through its steps, in regions too") {
  using Pair = std::pair<Tensor, Tensor>;
  EveryKind module;
  Census census{module, Tracer{}.trace(module, spec<float, 2>)};
  const Tensor x = floats({-1, 2});
  const Pair first = census.run<Pair>(x);
  CHECK(first.first == Near{exp(x) + 1});
  CHECK(first.second == Elements{{1, 5}});
  CHECK(census.any == census.own);
  CHECK(census.own.size() == 11);
  CHECK(census.operations["relu"] == 1);
  CHECK(census.operations["lt"] == 4);  // One for the branch, and three for the loop.
  CHECK(census.operations["neg"] == 0);

  CHECK(module.total == Elements{{1, 1}});
  CHECK(census.module().get("total") == Elements{{1, 9}});
  census.set("gain", 3.0);
  CHECK(census.run<Pair>(-x, 0.5).first == Elements{{-2.5, 6.5}});
  CHECK(census.module().get("total") == Elements{{3, 9}});
}

/// Its step for any node is a function, which is given the plain step.
struct Steered : Interpreter {
  using Interpreter::Interpreter;
  using Interpreter::run_region;
  std::function<Tensors(Node, const Tensors&)> step;

  Tensors plain(Node node, const Tensors& operands) { return Interpreter::run_node(node, operands); }
  void on(std::string_view operation, const std::function<Tensors(Node, const Tensors&)>& action) {
    step = [=, this](Node node, const Tensors& operands) {
      return graph().operation(node) == operation ? action(node, operands) : plain(node, operands);
    };
  }
  Tensors run_node(Node node, const Tensors& operands) override { return step(node, operands); }
};

TEST_CASE("F14: a step can replace inputs, operators, control flow and results") {
  const Body body = BODY(return {cond(y.sum() > 0, [&] { return relu(x); }, [&] { return x * 10; })});
  Steered steered{body, graph_of(body)};
  const auto run = [&] { return steered.run_flat({floats({-1, 2}), floats({1, 1})})[0]; };
  steered.on("relu", [](Node, const Tensors& operands) { return Tensors{abs(operands[0])}; });
  CHECK(run() == Elements{{1, 2}});
  steered.on("placeholder", [](Node, const Tensors& operands) { return Tensors{-operands[0]}; });
  CHECK(run() == Elements{{10, -20}});
  steered.on("cond", [&](Node node, const Tensors&) { return steered.run_region(steered.graph().regions(node)[1]); });
  CHECK(run() == Elements{{-10, 20}});
  steered.on("output", [](Node, const Tensors& operands) { return Tensors{operands[0] + 1}; });
  CHECK(run() == Elements{{2, 4}});

  steered.on("relu", [](Node, const Tensors&) { return Tensors{}; });
  CHECK_ERROR("relu: the node has 1 results, not 0", run());
  steered.on("relu", [&](Node node, const Tensors&) { return steered.plain(node, {}); });
  CHECK_ERROR("relu: the node has 1 operands, not 0", run());
  steered.on("relu", [&](Node, const Tensors& operands) { return steered.plain(steered.graph().output(), operands); });
  CHECK_ERROR("only the node that it was given", run());
  steered.on("cond", [&](Node, const Tensors&) { return steered.run_region(Region::root); });
  CHECK_ERROR("only its node's regions", run());
  steered.on("cond",
             [&](Node node, const Tensors& all) { return steered.run_region(steered.graph().regions(node)[0], all); });
  CHECK_ERROR("takes 0 inputs, not 1", run());
  CHECK_ERROR("only during a run", steered.plain(steered.graph().output(), {}));

  steered.on("", {});
  CHECK(run() == Elements{{0, 2}});
  CHECK_ERROR("expected 2 inputs, but got 1", steered.run_flat({ones({2})}));
  CHECK_ERROR("expected f32[2], but got f32[3]", steered.run_flat({ones({2}), ones({3})}));
  CHECK_ERROR("body: the graph of forward was traced with", Interpreter{BODY(return {x}), steered.graph()});
}

}  // namespace
