// Reading, editing and optimising a graph in the compiler.
#include <wick/unrolled.hpp>

#include "support/checks.hpp"

namespace {
namespace in_compiler {

using namespace wick;
using namespace wick::test;

struct Net {
  nn::Linear fc1{2, 3};
  nn::Linear fc2{3, 2};
  WICK_MODULE(Net, fc1, fc2);
  constexpr Tensor forward(const Tensor& x) const {
    const Tensor hidden = fc1(x);
    return softmax(fc2(relu(hidden) + relu(hidden)), -1);
  }
};
constexpr auto traced = static_trace<Net, spec<float, 1, 2>>;

constexpr Node first(const Graph& graph, std::string_view operation) {
  for (const Node node : graph.nodes())
    if (graph.operation(node) == operation) return node;
  return Node::none;
}

// A false condition stops the evaluation, and the compiler shows its line.
constexpr void expect(bool holds) {
  if (!holds) std::abort();
}

static_assert([] {
  const Graph graph = traced;
  const Node layer = first(graph, "linear");
  const Value hidden = graph.results(layer)[0];
  const Node weight = graph.producer(graph.operands(layer)[1]);
  expect(graph.name() == "forward" && graph.module_type() == concrete_type(Net{}));
  expect(graph.module_path<Graph::Path>(layer) == "fc1" && graph.target<Graph::Path>(layer) == "");
  expect(graph.kind(weight) == NodeKind::get_attr && graph.target<Graph::Path>(weight) == "fc1.weight");
  expect(graph.target<Graph::Path>(weight).starts_with("fc1.") && !graph.target<Graph::Path>(weight).ends_with("bias"));
  expect(graph.shape(hidden) == Shape{1, 3} && graph.dtype(hidden) == DType::f32 && !graph.is_dynamic(hidden));
  expect(graph.users(hidden).size() == 2 && graph.is_used(hidden) && !graph.can_replace(hidden, graph.inputs()[0]));
  expect(graph.attribute(first(graph, "softmax"), "dim") == 1 && graph.attributes(first(graph, "softmax")).size() == 1);
  expect(graph.location(layer).file.ends_with("constant_evaluation.cpp") && graph.key(graph.nodes()[0]).empty());
  expect(graph.regions(layer).empty() && !graph.has_effects(layer) && graph.nodes(Region::root) == graph.nodes());
#if !defined(__clang__) || !defined(_GLIBCXX_RELEASE) || _GLIBCXX_RELEASE > 12
  expect(graph.module_path(layer) == "fc1" && graph.module_stack(layer)[1].class_name == "wick::nn::Linear");
#endif
  graph.check();
  return graph == traced;
}());

constexpr void edit(Graph& graph) {
  expect(merge_common_subexpressions(graph) && !merge_common_subexpressions(graph));
  const Node activation = first(graph, "relu");
  const Value smooth = graph.insert(activation, "tanh", graph.operands(activation));
  graph.replace_uses(graph.results(activation)[0], smooth);
  graph.erase(activation);
  expect(!graph.contains(activation));

  const Node sum = first(graph, "add");
  const float elements[] = {1, -2, 0.5};
  const Value shift = graph.insert_constant(sum, {elements, {1, 3}});
  expect(graph.constant(graph.producer(shift)).shape() == Shape{1, 3});
  graph.set_operand(sum, 1, shift);
  const Node twice = graph.insert_copy(graph.output(), sum, {smooth, smooth});

  const Value logits =
      transform_value(graph, graph.operands(first(graph, "softmax"))[0], [](const Tensor& v) { return v / 2; });
  const auto product = [](const Tensor& a, const Tensor& b) { return a * b; };
  const Value square = insert_code(graph, graph.output(), product, logits, logits)[0];
  const auto plain = [](const Tensor& v) { return tanh(v); };
  const auto shifted = [](const Tensor& v) { return sigmoid(v) - 1; };
  graph.set_outputs({square, graph.results(twice)[0]}, {"square", "twice"});
  expect(replace_pattern(graph, plain, shifted, spec<float, 1>) == 1);
  expect(remove_dead_code(graph) && !remove_dead_code(graph));
  graph.check();
}

TEST_CASE("a graph that the compiler edited runs as bytecode and unrolled") {
  constexpr auto edited = static_transform<traced, edit>;
  static_assert(edited.count("sigmoid") == 1 && edited.count("relu") + edited.count("softmax") == 0);
  static_assert(edited.output_count() == 2 && edited.output_shape(1) == Shape{1, 3} && traced.count("relu") == 2);
  Graph at_run_time = traced;
  edit(at_run_time);
  CHECK(text_of(edited) == text_of(at_run_time));
  CHECK(Graph{edited} == at_run_time);

  Net net;
  initialize(net);
  const std::array<float, 2> x{0.5, -1};
  const Tensor input = tensor({x[0], x[1]}, {1, 2});
  const Tensor smooth = sigmoid(net.fc1(input)) - 1;
  const Tensor logits = net.fc2(smooth + floats({1, -2, 0.5})) / 2;
  const auto [square, twice] = Instance{compile(net, edited)}.run<std::tuple<Tensor, Tensor>>(input);
  CHECK(square == Near{logits * logits});
  CHECK(twice == Near{smooth * 2});

  std::array<float, 2> y{};
  std::array<float, 3> z{};
  Unrolled<edited>{net}(x, y, z);
  CHECK(tensor({y[0], y[1]}, {1, 2}) == Near{logits * logits});
  CHECK(tensor({z[0], z[1], z[2]}, {1, 3}) == Near{smooth * 2});
}

struct Doubled {
  static constexpr bool wick_traced_construction = true;
  BOOST_HANA_DEFINE_STRUCT(Doubled, (Tensor, value));
  constexpr Doubled() = default;
  constexpr explicit Doubled(const Tensor& x) : value{x + x} {}
};

struct Nested {
  WICK_MODULE(Nested);
  constexpr Tensor forward(const Tensor& xs) const {
    const auto step = [](const Tensor& h, const Tensor& x) { return std::pair{h + x, h * x}; };
    const Tensor last = scan(step, xs.sum(0), construct<Doubled>(xs).value).first;
    return cond(last.sum() > 0, [&] { return exp(last); }, [&] { return -last; }).reshape({1, 2}).t();
  }
};

TEST_CASE("the compiler inlines leaves and regions, and simplifies layouts") {
  constexpr auto nested = static_trace<Nested, spec<float, 1, 2>>;
  static_assert(nested.count("call_module") + nested.count("scan") + nested.count("cond") + nested.count("permute") ==
                4);
  constexpr auto flat = static_transform<nested, [](Graph& graph) {
    const Node branch = first(graph, "cond");
    const bool no = false;
    graph.set_operand(branch, 0, graph.insert_constant(branch, {&no, {}}));
    expect(graph.inline_leaves() && detail::inline_regions(graph) && detail::simplify_layout(graph));
    remove_dead_code(graph);
  }>;
  static_assert(flat.count("call_module") + flat.count("scan") + flat.count("cond") + flat.count("permute") == 0);
  static_assert(static_transform<flat, merge_common_subexpressions> == flat);
  CHECK(Instance{compile(Nested{}, flat)}.run(tensor({1.f, 2.f}, {1, 2})) == Elements{{-3, -6}, {2, 1}});
}

}  // namespace in_compiler
}  // namespace
