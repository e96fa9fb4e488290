#include "support/graphs.hpp"

namespace {

using namespace wick;
using namespace wick::test;

Body chain() { return BODY(const Tensor r = relu(x); return {exp(r) + r * r, y}); }
Body branching() {
  return BODY(const Tensor r = relu(x);
              return {cond(y.sum() > 0, [&] { return exp(r); }, [&] { return total = total + r; })});
}
Body looping() {
  return BODY(return {while_loop([](Tensor v) { return v.sum() < 20; }, [&](Tensor v) { return v + y; }, x)});
}

TEST_CASE("F13: graphs are copied and compared as values") {
  const Graph original = graph_of(chain());
  Graph copy = original;
  CHECK(copy == original);
  CHECK(original == graph_of(BODY(const Tensor other = relu(x); return {exp(other) + other * other, y})));
  CHECK(original != graph_of(chain(), spec<float, 3>));
  CHECK(original != graph_of(BODY(const Tensor r = relu(x); return {exp(r) + r * x, y})));
  CHECK(graph_of(BODY(return {x + 1})) != graph_of(BODY(return {x + 2})));
  CHECK(graph_of(BODY(return {x + floats({1, 2})})) == graph_of(BODY(return {x + floats({1, 2})})));
  CHECK(graph_of(BODY(return {x + floats({1, 2})})) != graph_of(BODY(return {x + floats({1, 3})})));

  const Node old = find_node(original, "relu");
  copy.replace_uses(copy.results(old)[0], copy.insert(old, "tanh", copy.operands(old)));
  copy.erase(old);
  CHECK(copy == graph_of(BODY(const Tensor r = tanh(x); return {exp(r) + r * r, y})));
  CHECK_FALSE(copy.contains(old));
  CHECK(original.contains(old));
  CHECK(original == graph_of(chain()));
  check_computes(chain(), copy, BODY(const Tensor r = tanh(x); return {exp(r) + r * r, y}));
  check_computes(chain(), original, chain());
}

TEST_CASE("F13: a graph tells of its nodes, values and users") {
  const Graph graph = graph_of(chain(), spec<float, dim("n", 4)>);
  const Value r = find_value(graph, "relu");
  std::vector<Node> users{find_node(graph, "exp"), find_node(graph, "mul")};
  std::ranges::sort(users);
  CHECK(graph.users(r) == users);
  CHECK(graph.users(graph.inputs()[1]) == std::vector{graph.output()});
  CHECK(graph.operands(graph.producer(r)) == std::vector{graph.inputs()[0]});
  CHECK((graph.is_dynamic(r) && graph.shape(r) == Shape{4} && graph.dtype(r) == DType::f32));
  CHECK_FALSE(graph.can_replace(r, graph.inputs()[1]));

  const Graph branches = graph_of(branching());
  const Node choice = find_node(branches, "cond");
  CHECK(branches.users(find_value(branches, "relu")).size() == 2);
  CHECK(branches.nodes(branches.regions(choice)[0]).size() == 2);
  CHECK(branches.target(find_node(branches, "set_attr")) == "total");
  CHECK(branches.has_effects(choice));
  CHECK_FALSE(branches.has_effects(find_node(branches, "exp")));

  const Graph leaky = graph_of(BODY(return {leaky_relu(x, 0.25) + floats({1, 2})}));
  const Node slope = find_node(leaky, "leaky_relu");
  CHECK(leaky.attribute(slope, "negative_slope") == 0.25);
  CHECK(leaky.constant(find_node(leaky, "constant")).span<float>()[1] == 2);
  CHECK_ERROR("no attribute 'slope'; it has negative_slope", leaky.attribute(slope, "slope"));
  CHECK_ERROR("has no attributes", leaky.attribute(leaky.output(), "slope"));
  CHECK_ERROR("not a constant", leaky.constant(slope));
  CHECK_ERROR("there is no output 1", leaky.output_shape(1));
}

TEST_CASE("F13: primitives, constants and copies are inserted") {
  Graph graph = graph_of(chain());
  const Node end = graph.output();
  const Value x = graph.inputs()[0];
  const Value y = graph.inputs()[1];
  float elements[] = {10, 20};
  const Value constant = graph.insert_constant(end, View{elements, {2}});
  elements[0] = 0;
  const Node sum =
      graph.insert_copy(end, find_node(graph, "add"), {constant, graph.insert(end, "leaky_relu", {x}, {0.5})});
  graph.set_operand(end, 0, graph.results(sum)[0]);
  const Value length = graph.insert(end, "size", {y}, {0});
  graph.set_operand(end, 1, graph.insert(end, "reshape", {graph.insert(end, "leaky_relu", {x})}, {1, {length, 2}}));
  check_computes(chain(), graph, BODY(return {floats({10, 20}) + leaky_relu(x, 0.5), leaky_relu(x).reshape({1, 2})}));
}

TEST_CASE("F13: many insertions at one place keep their order") {
  Graph graph = graph_of(BODY(return {x}));
  Node before = graph.output();
  for (int step = 0; step < 80; ++step) {
    const Value negated = graph.insert(before, "neg", {graph.inputs()[0]});
    graph.set_operand(before, 0, negated);
    before = graph.producer(negated);
  }
  graph.check();
  CHECK_FALSE(remove_dead_code(graph));
}

TEST_CASE("F13: edits reach into regions") {
  Graph graph = graph_of(branching());
  const Node choice = find_node(graph, "cond");
  const Value r = find_value(graph, "relu");
  graph.replace_uses(r, graph.insert(choice, "neg", {r}));
  const Node twin = graph.insert_copy(graph.output(), choice, graph.operands(choice));
  CHECK(graph.count("set_attr") == 2);
  graph.set_operand(graph.output(), 0, graph.results(twin)[0]);
  const Node inner = find_node(graph, "exp");
  graph.erase(choice);
  CHECK_FALSE(graph.contains(inner));
  const Body negated = BODY(const Tensor r = -relu(x);
                            return {cond(y.sum() > 0, [&] { return exp(r); }, [&] { return total = total + r; })});
  check_computes(branching(), graph, negated);
  check_computes(branching(), graph, negated, floats({1, 2}), floats({-1, -1}));

  graph.replace_uses(graph.results(twin)[0], graph.inline_region(graph.regions(twin)[1], {})[0]);
  graph.erase(twin);
  check_computes(branching(), graph, BODY(total = total - relu(x); return {total}));
}

TEST_CASE("F13: an invalid insertion is refused") {
  Graph graph = graph_of(chain(), spec<float, 2>, spec<float, 3>);
  const Node end = graph.output();
  const Node first = find_node(graph, "relu");
  const Node sum = find_node(graph, "add");
  const Value x = graph.inputs()[0];
  const Value y = graph.inputs()[1];
  const Value size = graph.insert(end, "size", {y}, {0});
  CHECK_EDIT_REFUSED("no primitive operator 'rellu'", graph.insert(end, "rellu", {x}));
  CHECK_EDIT_REFUSED("before a placeholder", graph.insert(graph.producer(y), "relu", {x}));
  CHECK_EDIT_REFUSED("operand 0 is not defined before it", graph.insert(first, "relu", graph.results(first)));
  CHECK_EDIT_REFUSED("cannot take 0 operands", graph.insert(end, "relu", {}));
  CHECK_EDIT_REFUSED("[3]", graph.insert(end, "add", {x, y}));
  CHECK_EDIT_REFUSED("too many attributes", graph.insert(end, "relu", {x}, {0.5}));
  CHECK_EDIT_REFUSED("is an integer, not 0.5", graph.insert(end, "size", {x}, {0.5}));
  CHECK_EDIT_REFUSED("cannot be dynamic", graph.insert(end, "leaky_relu", {x}, {{size, 3}}));
  CHECK_EDIT_REFUSED("a size must be i64[]", graph.insert(end, "reshape", {y}, {{x, 3}}));
  CHECK_EDIT_REFUSED("cannot be negative", graph.insert(end, "reshape", {y}, {{size, -1}}));
  CHECK_EDIT_REFUSED("operand 1 is not defined before it", graph.insert(first, "reshape", {y}, {{size, 3}}));
  CHECK_EDIT_REFUSED("cannot be 0.5", graph.insert(end, "full", {}, {DType::i64, 0.5, 2}));
  CHECK_EDIT_REFUSED("there are no elements", graph.insert_constant(end, {}));
  CHECK_EDIT_REFUSED("cannot be copied", graph.insert_copy(end, end, {}));
  CHECK_EDIT_REFUSED("cannot be copied", graph.insert_copy(end, graph.producer(x), {}));
  CHECK_EDIT_REFUSED("cannot take 1 operands", graph.insert_copy(end, sum, {x}));
  CHECK_EDIT_REFUSED("the results differ", graph.insert_copy(end, sum, {y, y}));
}

TEST_CASE("F13: an invalid change of uses is refused") {
  Graph graph = graph_of(chain(), spec<float, 2>, spec<float, dim("n", 4)>);
  const Node first = find_node(graph, "relu");
  const Value x = graph.inputs()[0];
  const Value y = graph.inputs()[1];
  CHECK_EDIT_REFUSED("the types differ", graph.replace_uses(x, y));
  CHECK_EDIT_REFUSED("not defined before its user",
                     graph.replace_uses(find_value(graph, "relu"), find_value(graph, "mul")));
  CHECK_EDIT_REFUSED("there is no operand 1", graph.set_operand(first, 1, x));
  CHECK_EDIT_REFUSED("there is no operand -1", graph.set_operand(first, -1, x));
  CHECK_EDIT_REFUSED("not defined before it", graph.set_operand(first, 0, find_value(graph, "exp")));
  // The result would be dynamic, though its users were checked for a fixed size.
  CHECK_EDIT_REFUSED("the types differ", graph.set_operand(first, 0, y));
  CHECK_EDIT_REFUSED("the types differ", graph.insert_copy(graph.output(), first, {y}));
  CHECK_EDIT_REFUSED("uses its result", graph.erase(first));
  CHECK_EDIT_REFUSED("cannot be erased", graph.erase(graph.output()));
  CHECK_EDIT_REFUSED("cannot be erased", graph.erase(graph.producer(y)));

  graph = graph_of(BODY(return {x + floats({1, 2, 3, 4}), y}), spec<float, dim("n", 4)>, spec<float, dim("m", 0)>);
  CHECK_EDIT_REFUSED("add", graph.replace_uses(graph.inputs()[0], graph.inputs()[1]));
}

TEST_CASE("F13: a handle that was erased, or never was one, is refused") {
  Graph graph = graph_of(chain());
  const Node end = graph.output();
  const Value x = graph.inputs()[0];
  const Value erased = graph.insert(end, "neg", {x});
  const Node gone = graph.producer(erased);
  graph.erase(gone);
  CHECK(graph == graph_of(chain()));
  for (const Node node : {gone, Node::none, static_cast<Node>(1000)}) {
    CHECK_EDIT_REFUSED("not in the graph", graph.erase(node));
    CHECK_EDIT_REFUSED("not in the graph", graph.operands(node));
    CHECK_EDIT_REFUSED("not in the graph", graph.insert(node, "neg", {x}));
    CHECK_EDIT_REFUSED("not in the graph", graph.insert_copy(end, node, {x}));
    CHECK_EDIT_REFUSED("not in the graph", graph.set_operand(node, 0, x));
  }
  for (const Value value : {erased, Value::none, static_cast<Value>(1000)}) {
    CHECK_EDIT_REFUSED("not in the graph", graph.users(value));
    CHECK_EDIT_REFUSED("not in the graph", graph.insert(end, "neg", {value}));
    CHECK_EDIT_REFUSED("not in the graph", graph.set_operand(end, 0, value));
    CHECK_EDIT_REFUSED("not in the graph", graph.set_outputs({x, value}));
    CHECK_EDIT_REFUSED("not in the graph", graph.replace_uses(x, value));
    CHECK_EDIT_REFUSED("not in the graph", graph.replace_uses(value, x));
  }
  CHECK_EDIT_REFUSED("not in the graph", graph.nodes(static_cast<Region>(1)));
  CHECK_EDIT_REFUSED("not in the graph", graph.inline_region(Region::none, {}));
}

TEST_CASE("F13: an invalid edit of control flow is refused") {
  Graph graph = graph_of(looping());
  const Node loop = find_node(graph, "loop");
  const Region body = graph.regions(loop)[1];
  const Value inner = graph.outputs(body)[0];
  const Value x = graph.inputs()[0];
  const Value wide = graph.insert(loop, "reshape", {x}, {1, 2});
  CHECK_EDIT_REFUSED("not defined before it", graph.set_operand(graph.output(), 0, inner));
  CHECK_EDIT_REFUSED("not defined before it", graph.set_outputs({inner}));
  CHECK_EDIT_REFUSED("not defined before its user", graph.replace_uses(graph.results(loop)[0], inner));
  CHECK_EDIT_REFUSED("the types differ", graph.set_operand(graph.output(body), 0, wide));
  CHECK_EDIT_REFUSED("the carried values differ", graph.set_operand(loop, 0, wide));
  CHECK_EDIT_REFUSED("copied into itself", graph.insert_copy(graph.output(body), loop, {x}));
  CHECK_EDIT_REFUSED("has no owner", graph.inline_region(Region::root, {x, x}));
  CHECK_EDIT_REFUSED("takes 1 inputs, not 0", graph.inline_region(body, {}));
  CHECK_EDIT_REFUSED("the types differ", graph.inline_region(body, {wide}));
  CHECK_EDIT_REFUSED("not defined in time", graph.inline_region(body, graph.results(loop)));

  graph = graph_of(branching());
  const Node choice = find_node(graph, "cond");
  const Node first = graph.nodes(Region::root)[2];
  const Value flag = graph.insert(first, "full", {}, {DType::boolean, 1});
  CHECK_EDIT_REFUSED("a value that its regions use", graph.insert_copy(first, choice, {flag}));
  CHECK_EDIT_REFUSED("the value and the member differ", graph.set_operand(find_node(graph, "set_attr"), 0, flag));
}

struct Hosting {
  WICK_MODULE(Hosting, host(same));
  static Tensor same(const Tensor& x) { return x; }
  Tensor forward(const Tensor& x, const Tensor& /*y*/) const { return call<"same">(*this, x); }
};

TEST_CASE("F13: a call out of the graph keeps the number and types of its operands") {
  Graph graph = trace(Hosting{}, spec<float, 2>, spec<float, 3>);
  const Node call = find_node(graph, "call_method");
  CHECK_EDIT_REFUSED("the types differ", graph.set_operand(call, 0, graph.inputs()[1]));
  CHECK_EDIT_REFUSED("takes 1 operands, not 0", graph.insert_copy(graph.output(), call, {}));
}

TEST_CASE("F13: check finds what was broken behind the graph's back") {
  Graph graph = graph_of(chain());
  Graph mistyped = graph;
  detail::ir_of(mistyped).values[find_value(graph, "relu")].type.dtype = DType::f64;
  CHECK_ERROR("relu: the results differ", mistyped.check());
  detail::Ir& ir = detail::ir_of(graph);
  ir.set_use(ir.nodes[find_node(graph, "relu")].operands.first, find_value(graph, "exp"));
  CHECK_ERROR("relu: operand 0 is not defined before it", graph.check());
}

TEST_CASE("F13: new outputs bring their own schema, names and nesting") {
  Graph graph = graph_of(branching());
  const Value r = find_value(graph, "relu");
  const Value y = graph.inputs()[1];
  CHECK_EDIT_REFUSED("1 names for 2 values", graph.set_outputs({r, y}, {"a"}));
  CHECK_EDIT_REFUSED("'a' is empty or used twice", graph.set_outputs({r, y}, {"a", "a"}));
  const auto method = [&] { return *compile(branching(), graph, CompileOptions{}).method("forward"); };
  const Tensors inputs{floats({-1, 2}), floats({-3, 1})};

  graph.set_outputs({y, r});
  CHECK(method().schema() == "forward(Tensor input, Tensor input_1) -> (Tensor, Tensor)");
  CHECK(method().outputs()[1].name == "output.1");
  Instance instance{compile(branching(), graph, CompileOptions{})};
  CHECK(instance.run<std::pair<Tensor, Tensor>>(inputs[0], inputs[1]).second == Elements{{0, 2}});

  graph.set_outputs({r}, {"features"});
  CHECK(method().schema().ends_with(") -> Tensor"));
  CHECK(method().outputs()[0].name == "features");

  graph.set_outputs({});
  remove_dead_code(graph);
  CHECK(method().schema().ends_with(") -> None"));
  Interpreter interpreter{branching(), graph};
  CHECK(interpreter.run_flat(inputs).empty());
  CHECK(interpreter.module().get("total") == Elements{{1, 3}});
}

}  // namespace
