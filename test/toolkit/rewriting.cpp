#include "support/graphs.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensors (*)(const Tensor&, const Tensor&);

int rewrite(Graph& graph, Unary pattern, Unary replacement, const Spec& input = spec<float, 5>) {
  return replace_pattern(graph, pattern, replacement, input);
}
int rewrite_two(Graph& graph, Binary pattern, Binary replacement) {
  return replace_pattern(graph, pattern, replacement, spec<float, 5>, spec<float, 5>);
}

Tensor inner_pair(const Tensor& x) { return exp(relu(x)); }
/// It differs from every pattern, so that results show where it went.
Tensor marker(const Tensor& x) { return sin(x) + 100; }
Tensors both(const Tensor& a, const Tensor& b) { return {exp(a), exp(a) * b}; }
Tensors shared(const Tensor& a, const Tensor& b) {
  const Tensor grown = exp(a);
  return {grown, grown * b};
}
Tensors markers(const Tensor& a, const Tensor& b) { return {marker(b), a - b}; }

/// Checks the count, and that the rewritten `body` is `expected`.
void check_rewrite(const Body& body, Unary pattern, int count, const Body& expected) {
  Graph graph = graph_of(body);
  CHECK(rewrite(graph, pattern, marker) == count);
  CHECK_FALSE(remove_dead_code(graph));
  check_computes(body, graph, expected);
}

void check_stays(const Body& body, Unary pattern) {
  Graph graph = graph_of(body);
  CHECK(rewrite(graph, pattern, marker) == 0);
  CHECK(graph == graph_of(body));
}

void check_rewrite_two(const Body& body, Binary pattern, int count, const Body& expected) {
  Graph graph = graph_of(body);
  CHECK(rewrite_two(graph, pattern, markers) == count);
  check_computes(body, graph, expected);
}

TEST_CASE("F14: a pattern is replaced whatever the shapes and dtypes") {
  check_rewrite(BODY(return {inner_pair(x), inner_pair(stack({x, y}).to(DType::f64)), inner_pair(y.sum())}), inner_pair,
                3, BODY(return {marker(x), marker(stack({x, y}).to(DType::f64)), marker(y.sum())}));
}

TEST_CASE("F14: a pattern and its replacement may depend on sizes, dynamic ones included") {
  const Unary average = [](const Tensor& v) { return relu(v).sum().expand({v.size(0)}) / v.size(0); };
  const Unary counted = [](const Tensor& v) { return v + arange(v.size(0)) * v.size(0); };
  const Body body = BODY(const auto f = [](const Tensor& v) { return relu(v).sum().expand({v.size(0)}) / v.size(0); };
                         return {f(x), f(y), f(cat({x, y})), relu(x).sum().expand({x.size(0)}) / y.size(0)});
  const Body expected = BODY(const auto f = [](const Tensor& v) { return v + arange(v.size(0)) * v.size(0); };
                             return {f(x), f(y), f(cat({x, y})), relu(x).sum().expand({x.size(0)}) / y.size(0)});
  for (const Spec& first : std::vector<Spec>{spec<float, 2>, spec<float, dim("n", 4)>}) {
    for (const Spec& outline : std::vector<Spec>{spec<float, 5>, spec<float, dim("k", 9)>}) {
      Graph graph = graph_of(body, first, spec<float, dim("m", 6)>);
      CHECK(rewrite(graph, average, counted, outline) == 3);
      check_computes(body, graph, expected, floats({-1, 2}), floats({3, 4, 5}));
    }
  }
}

TEST_CASE("F14: attributes, constants and the order of operands must agree") {
  check_rewrite(
      BODY(return {leaky_relu(x, 0.5), leaky_relu(x, 0.25)}), [](const Tensor& v) { return leaky_relu(v, 0.5); }, 1,
      BODY(return {marker(x), leaky_relu(x, 0.25)}));
  // The graph has one 2 for all its users.
  check_rewrite(
      BODY(return {x * 2, x * 3, 2 * y, x * y}), [](const Tensor& v) { return v * 2; }, 1,
      BODY(return {marker(x), x * 3, 2 * y, x * y}));
  const Body constants = BODY(return {x + floats({1, 2}), y + floats({1, 3}), x.sum() + floats({1, 2, 3})});
  Graph graph = graph_of(constants);
  CHECK(rewrite(
            graph, [](const Tensor& v) { return v + floats({1, 2}); },
            [](const Tensor& v) { return v * floats({5, 6}); }, spec<float, 2>) == 1);
  check_computes(constants, graph, BODY(return {x * floats({5, 6}), y + floats({1, 3}), x.sum() + floats({1, 2, 3})}));
  check_rewrite(BODY(return {x * y, y * y}), [](const Tensor& v) { return v * v; }, 1, BODY(return {x * y, marker(y)}));
}

TEST_CASE("F14: a match whose inner value is used outside stays") {
  check_stays(BODY(const Tensor r = relu(x); return {exp(r) + r}), inner_pair);
  check_stays(BODY(const Tensor r = relu(x); return {exp(r), r}), inner_pair);
  check_stays(BODY(const Tensor r = relu(x); total = r; return {exp(r)}), inner_pair);
  check_stays(BODY(const Tensor r = relu(x); return {exp(r), cond(
                                                                 y.sum() > 0, [&] { return r; }, [&] { return y; })}),
              inner_pair);
  Graph graph = graph_of(BODY(const Tensor r = relu(x); return {r + r}));
  CHECK(rewrite_two(graph, [](const Tensor& a, const Tensor& b) { return Tensors{relu(a) + b}; }, markers) == 0);
}

TEST_CASE("F14: of overlapping matches the first is replaced, and replacements are not searched") {
  check_rewrite(
      BODY(return {tanh(tanh(tanh(tanh(tanh(x)))))}), [](const Tensor& v) { return tanh(tanh(v)); }, 2,
      BODY(return {tanh(marker(marker(x)))}));
  Graph graph = graph_of(BODY(return {-(-(-(-(-x))))}));
  const Unary twice = [](const Tensor& v) { return -(-v); };
  CHECK(rewrite(graph, twice, twice) == 2);
  CHECK(rewrite(graph, twice, [](const Tensor& v) { return v; }) == 2);
  CHECK(graph == graph_of(BODY(return {-x})));
}

template <Unary F>
Tensors in_regions(State& /*total*/, const Tensor& x, const Tensor& y) {
  const auto step = [](Tensor sum, Tensor item) { return std::pair{sum + F(item), sum}; };
  const auto grow = [&](Tensor v) { return v + cond(y.sum() > 0, [&] { return F(y); }, [&] { return y; }); };
  return {while_loop([](Tensor v) { return v.sum() < 50; }, grow, x), scan(step, x.sum(), y).second};
}

TEST_CASE("F14: patterns are found in regions, but not across them or in leaves") {
  check_rewrite({in_regions<inner_pair>}, inner_pair, 2, {in_regions<marker>});
  check_stays(BODY(const Tensor r = relu(x); return {cond(
                  y.sum() > 0, [&] { return exp(r); }, [&] { return y; })}),
              inner_pair);
  Graph graph = Tracer{}.trace(nn::Sequential<nn::ReLU>{}, spec<float, 2>);
  const Unary rectify = [](const Tensor& v) { return relu(v); };
  CHECK(rewrite(graph, rectify, marker) == 0);
  graph.inline_leaves();
  CHECK(rewrite(graph, rectify, marker) == 1);
}

template <int Limit>
Tensor doubled(const Tensor& v) {
  return while_loop([](Tensor u) { return u.sum() < Limit; }, [&](Tensor u) { return u + abs(v); }, v);
}

TEST_CASE("F14: a pattern and a replacement may have control flow") {
  check_rewrite(BODY(return {doubled<9>(x), doubled<8>(y)}), doubled<9>, 1, BODY(return {marker(x), doubled<8>(y)}));
  const Body body = BODY(return {inner_pair(x)});
  Graph graph = graph_of(body);
  CHECK(rewrite(graph, inner_pair, doubled<9>) == 1);
  check_computes(body, graph, BODY(return {doubled<9>(x)}));
}

TEST_CASE("F14: a pattern may have several inputs and outputs") {
  check_rewrite_two(BODY(return shared(y, x)), shared, 1, BODY(return markers(y, x)));
  check_rewrite_two(BODY(return both(x, x)), both, 1, BODY(return markers(x, x)));
  // The first output is used before the second input is computed.
  check_rewrite_two(BODY(const Tensors r = shared(x, cos(y)); return {-r[0], r[1]}), shared, 1,
                    BODY(const Tensors r = markers(x, cos(y)); return {-r[0], r[1]}));
  // The second input needs the first output.
  const Body cycle = BODY(const Tensor grown = exp(x); return {grown * cos(grown)});
  check_rewrite_two(cycle, shared, 0, cycle);
}

TEST_CASE("F14: effects keep their number and order") {
  check_rewrite(BODY(const Tensor r = relu(total); total = x; total = total + exp(r) / 100; return {inner_pair(total)}),
                inner_pair, 2,
                BODY(const Tensor r = marker(total); total = x; total = total + r / 100; return {marker(total)}));
  // The product would have to be computed before the write.
  const Body straddling = BODY(const Tensor grown = exp(x); total = grown; return {grown * y});
  check_rewrite_two(straddling, shared, 0, straddling);
  check_stays(BODY(return {cond(
                  x.sum() > 0,
                  [&] {
                    total = x;
                    return x;
                  },
                  [&] { return -x; })}),
              [](const Tensor& v) { return cond(v.sum() > 0, [&] { return v; }, [&] { return -v; }); });
}

TEST_CASE("F14: a pattern that cannot be found, or a replacement that does not fit, is refused") {
  Graph graph = graph_of(BODY(return {inner_pair(x), inner_pair(y), x + x}), spec<float, 2>, spec<float, 3>);
  CHECK_EDIT_REFUSED("not computed from the elements", rewrite(graph, [](const Tensor& v) { return v; }, marker));
  CHECK_EDIT_REFUSED("not computed from the elements",
                     rewrite(graph, [](const Tensor& v) { return ones_like(v); }, marker));
  CHECK_EDIT_REFUSED("input 1",
                     rewrite_two(graph, [](const Tensor& a, const Tensor&) { return Tensors{-a}; }, markers));
  CHECK_EDIT_REFUSED("gives no tensor",
                     rewrite_two(graph, [](const Tensor&, const Tensor&) { return Tensors{}; }, markers));
  CHECK_EDIT_REFUSED("gives 2 tensors, and the pattern 1",
                     rewrite_two(graph, [](const Tensor& a, const Tensor& b) { return Tensors{a + b}; }, markers));
  CHECK_EDIT_REFUSED("uses the member weight",
                     replace_pattern(graph, nn::Linear{2, 2, {.bias = false}}, marker, spec<float, 2>));
  const Unary checked = [](const Tensor& v) {
    detail::context.tracer->check(v.sum() > 0, detail::Op::check, {}, "positive", {});
    return -v;
  };
  CHECK_EDIT_REFUSED("has an effect", rewrite(graph, checked, marker));
  // Each of these fits the first match.
  CHECK_EDIT_REFUSED("f32[2] in place of f32[3]",
                     rewrite(graph, inner_pair, [](const Tensor& v) { return v.slice(0, 0, 2); }));
  CHECK_EDIT_REFUSED("reshape", rewrite(graph, inner_pair, [](const Tensor& v) { return v.reshape({2}); }));
}

TEST_CASE("F14: tensor code is inserted at a point of a graph") {
  const Body body = BODY(const Tensor r = relu(x); total = y; return {r * r, r});
  Graph graph = graph_of(body, spec<float, dim("n", 4)>);
  const Value r = find_value(graph, "relu");
  const Value y = graph.inputs()[1];
  const Node end = graph.output();
  const Unary wrong = [](const Tensor& v) { return v.sum(); };
  CHECK_EDIT_REFUSED("the types differ", transform_value(graph, r, wrong));
  CHECK_EDIT_REFUSED("gives 2 tensors", transform_value(graph, r, [](const Tensor& v) { return std::pair{v, v}; }));
  CHECK_EDIT_REFUSED("argument 0 is not defined before it", insert_code(graph, graph.producer(r), wrong, r));
  CHECK_EDIT_REFUSED("before a placeholder", insert_code(graph, graph.producer(y), wrong, y));
  CHECK_EDIT_REFUSED("reshape", insert_code(graph, end, [](const Tensor& v) { return (-v).reshape({3}); }, y));

  transform_value(graph, r, [](const Tensor& v) { return v * v + v.size(0); });
  transform_value(graph, graph.inputs()[0], marker);
  const int line = __LINE__ + 1;
  const auto join = [](const Tensor& a, const Tensor& b) { return cat({a, b * floats({1, 2})}); };
  const Value joined = insert_code(graph, end, join, r, y)[0];
  CHECK((graph.is_dynamic(joined) && graph.shape(joined) == Shape{6}));
  CHECK(graph.location(graph.producer(joined)).line == line);
  graph.set_operand(end, 1, joined);
  check_computes(body, graph,
                 BODY(const Tensor r = relu(marker(x)); const Tensor t = r * r + x.size(0);
                      return {t * t, cat({r, y * floats({1, 2})})}),
                 floats({1, 2, 3}));
}

}  // namespace
