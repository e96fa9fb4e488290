#include <set>
#include <thread>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto row = spec<float, 1, 2>;

struct Doubled : nn::Linear {
  Doubled() : Linear{2, 2} {}
  WICK_MODULE(Doubled, base(nn::Linear));
  Tensor forward(const Tensor& x) const { return Linear::forward(x) * 2; }
};

struct Net {
  nn::Sequential<nn::Linear, nn::ReLU, nn::Identity> stem{{2, 2}, {}, {}};
  Doubled doubled;
  nn::LSTMCell cell{2, 2};
  State h{1, 2};
  State c{1, 2};
  WICK_MODULE(Net, stem, doubled, cell, h, c, method(forward, x), method(scaled, x, arg(k, 3)), host(peek));

  static constexpr int first_line = __LINE__ + 2;
  Tensor forward(const Tensor& x) {
    const Tensor y = doubled(stem(x));
    std::tie(h, c) = cell(y, {h, c});
    return h + y;
  }
  Tensor scaled(const Tensor& x, const Scalar& k) const { return call<"peek">(*this, x) * k; }
  Tensor peek(const Tensor& x) const { return x; }
};

Net initialized_net() {
  Net net;
  initialize(net);
  return net;
}

std::vector<Node> nodes_named(const Graph& graph, std::string_view operation) {
  std::vector<Node> nodes = graph.nodes();
  std::erase_if(nodes, [&](Node node) { return graph.operation(node) != operation; });
  return nodes;
}

std::string leaves_of(const Graph& graph) {
  std::string paths;
  for (const Node node : nodes_named(graph, "call_module")) paths += graph.target(node) + ' ';
  return paths;
}

Tensor plus_one(const Tensor& x) { return x + 1; }

TEST_CASE("F1: modules, methods, functions and lambdas trace to nodes with unique, repeatable names") {
  const Graph graph = wick::Tracer{}.trace(Net{}, row);
  const Graph scaled = trace(Net{}, method<"scaled">(row));
  for (const char* kind : {"placeholder", "get_attr", "call_function", "call_module", "output"})
    CHECK(graph.count(kind) > 0);
  CHECK(scaled.count("call_method") == 1);
  CHECK(trace(plus_one, row) == trace([](const Tensor& x) { return x + 1; }, row));
  std::set<std::string> unique;
  for (const auto& [value, name] : graph.names()) CHECK(unique.insert(name).second);
  CHECK(graph.names() == wick::Tracer{}.trace(Net{}, row).names());
  CHECK_CONTAINS(text_of(scaled), "scaled(%x: f32[1, 2], %k: i64[] = 3):");
  CHECK_CONTAINS(text_of(graph), "%stem.0_out: f32[1, 2] = call_module(stem.0, %x)");
  CHECK(to_table(trace(plus_one, row)) ==
        "kind           name   target  operands     type       module\n"
        "-------------  -----  ------  -----------  ---------  ------\n"
        "placeholder    input                       f32[1, 2]\n"
        "call_function  full   full                 f32[]\n"
        "call_function  add    add     input, full  f32[1, 2]\n"
        "output                        add\n");
}

struct Holder {
  ScriptModule bound;
  WICK_MODULE(Holder, bound);
  Tensor forward(const Tensor& x) const { return -bound(x); }
};

TEST_CASE("F2: a graph bound to its module's members can be called, traced again and held as a child") {
  Net net = initialized_net();
  const Graph graph = trace(net, row);
  ScriptModule bound = script(net, graph);
  const Holder holder{bound};
  CHECK(trace(bound, row).count("linear") == graph.count("linear"));
  CHECK(named_parameters(bound).size() == named_parameters(net).size());
  const Tensor x = random_tensor({1, 2});
  const std::array expected{net(x), net(x)};
  for (const Tensor& y : expected) CHECK(bound(x) == Near{y});
  in_every_way(
      holder,
      [&](auto& run) {
        for (const Tensor& y : expected) CHECK(run(x) == Near{-y});
      },
      row);
}

TEST_CASE("F3: is_tracing is true only inside a trace on this thread, and is restored") {
  const auto inner = [](const Tensor& x) -> Tensor { throw std::logic_error{text_of(x.dim())}; };
  const auto outer = [&](const Tensor& x) {
    CHECK(is_tracing());
    bool elsewhere = true;
    std::thread{[&] { elsewhere = is_tracing(); }}.join();
    CHECK_FALSE(elsewhere);
    CHECK(trace(plus_one, row).count("add") == 1);
    CHECK_THROWS_AS(trace(inner, row), std::logic_error);
    CHECK(is_tracing());
    return x * 2;
  };
  CHECK(trace(outer, row).count("add") == 0);
  CHECK_THROWS_AS(wick::Tracer{}.trace(inner, row), std::logic_error);
  const bool afterwards = [](auto) { return detail::context.tracer != nullptr; }(0);
  CHECK_FALSE(afterwards);
  CHECK_FALSE(is_tracing());
}

/// It fails only after it has written a member of each kind.
struct FailsLate {
  State total{row, 3.0};
  Buffer mean{row, 4.0};
  Attribute<int> calls{5};
  int plain = 6;
  WICK_MODULE(FailsLate, total, mean, calls, plain);
  Tensor forward(const Tensor& x) {
    total += x;
    mean = x;
    ++calls;
    ++plain;
    return x.reshape({7});
  }
};

TEST_CASE("F3: a failed trace leaves the module as it was, and a symbolic tensor is useless outside its trace") {
  Net net = initialized_net();
  Net untouched = net;
  CHECK_ERROR("input features differ", trace(net, spec<float, 1, 3>));
  CHECK_ERROR("stem.0: linear: input features differ", wick::Tracer{}.trace(net, spec<float, 1, 3>));
  CHECK(net(ones({1, 2})) == Near{untouched(ones({1, 2}))});

  const FailsLate late;
  CHECK_ERROR("reshape", trace(late, row));
  CHECK(late.total == Elements{{3, 3}, {1, 2}});
  CHECK(late.mean == Elements{{4, 4}, {1, 2}});
  CHECK(late.calls.value() == 5);
  CHECK(late.plain == 6);

  Tensor kept;
  const auto keep = [&](const Tensor& x) {
    CHECK_ERROR("outside the trace that made it", trace([&](const Tensor& y) { return x + y; }, row));
    std::thread{[&] { CHECK_ERROR("outside the trace that made it", x + 1); }}.join();
    return kept = x * 2;
  };
  trace(keep, row);
  CHECK_ERROR("outside the trace that made it", kept + 1);
  CHECK_ERROR("outside the trace that made it", kept.item<float>());
  CHECK_ERROR("outside the trace that made it", trace([&](const Tensor& y) { return kept + y; }, row));
}

struct Attending {
  nn::MultiheadAttention attention{2, 1};
  WICK_MODULE(Attending, attention);
  Tensor forward(Tensor x) const { return attention(x, x, x).first; }
};

TEST_CASE(
    "F4: layers are leaves, users' modules are traced through, a predicate overrides that, and lowering inlines") {
  const Net net = initialized_net();
  const Graph graph = wick::Tracer{}.trace(net, row);
  CHECK(leaves_of(graph) == "stem.0 stem.1 stem.2 cell ");
  CHECK(graph.count("linear") == 1);
  CHECK(graph.operands(nodes_named(graph, "call_module")[3]).size() == 3);
  const wick::Tracer custom{
      [](const ModuleInfo& module, std::string_view path) { return module.is<Doubled>() || path == "stem"; }};
  CHECK(leaves_of(custom.trace(net, row)) == "stem doubled ");
  CHECK(trace(net, row).count("call_module") == 0);

  const Tensor x = random_tensor({1, 2});
  for (const Graph& leafy : {graph, custom.trace(net, row)}) {
    leafy.check();
    for (const bool optimize : {false, true}) {
      Net eager = net;
      Instance model{compile(net, leafy, CompileOptions{optimize})};
      for (int call = 0; call < 2; ++call) CHECK(model.run(x) == Near{eager(x)});
    }
  }
}

TEST_CASE("F4: a leaf that is given one tensor three times has three operands, each of which counts") {
  Attending net;
  initialize(net);
  Graph graph = wick::Tracer{}.trace(net, spec<float, 3, 2>);
  const Node leaf = nodes_named(graph, "call_module")[0];
  graph.set_operand(leaf, 2, graph.insert(leaf, "neg", graph.inputs()));
  const Tensor x = random_tensor({3, 2});
  CHECK(Instance{compile(net, graph)}.run(x) == Near{net.attention(x, x, -x).first});
}

TEST_CASE("F5: every node knows its module stack and source line, and a module outside the tree is an error") {
  const Graph graph = trace(Net{}, row);
  std::multiset<std::string> stacks;
  for (const Node node : graph.nodes()) {
    if (graph.kind(node) != NodeKind::call_function) continue;
    std::string stack;
    for (const Graph::Call& call : graph.module_stack(node)) stack += call.path + '/' + std::string{call.method} + ' ';
    // The cell is made of many operators, which all lie in it.
    const bool is_in_cell = graph.location(node).line == Net::first_line + 1;
    if (is_in_cell) CHECK(stack == "/forward cell/forward ");
    else stacks.insert(stack.append(graph.operation(node)));
  }
  CHECK(stacks == std::multiset<std::string>{"/forward stem/forward stem.0/forward linear",
                                             "/forward stem/forward stem.1/forward relu",
                                             "/forward doubled/forward linear", "/forward doubled/forward full",
                                             "/forward doubled/forward mul", "/forward add"});
  const Node relu = nodes_named(graph, "relu")[0];
  CHECK(graph.module_stack(relu).back().class_name == "wick::nn::ReLU");
  CHECK(graph.module_path(relu) == "stem.1");
  CHECK(graph.location(relu).line == Net::first_line);
  for (const Node node : graph.nodes())
    if (graph.kind(node) == NodeKind::call_function) CHECK(graph.location(node).file.ends_with("symbolic.cpp"));
  const Net outside = initialized_net();
  CHECK_ERROR("not in the module tree being traced", trace([&](const Tensor& x) { return outside.doubled(x); }, row));
}

struct Reader {
  Parameter weight{2, 2};
  Buffer mean{2};
  Buffer constant{2};
  WICK_MODULE(Reader, weight, mean, constant);
  Tensor forward(const Tensor& x) const {
    // `value` and `shape` are errors for a symbolic size.
    CHECK(weight.shape() == Shape{2, 2});
    CHECK_FALSE(mean.size(0).is_symbolic());
    return matmul(matmul(x, weight), weight.t()) + mean * 2 + weight.size(0).value();
  }
};

TEST_CASE("F6: a parameter is read once, expressions of members stay in the graph, and their shapes are numbers") {
  const Graph graph = trace(Reader{}, spec<float, dim("batch", 4), 2>);
  CHECK(graph.count("get_attr") == 2);
  CHECK(graph.count("permute") == 1);
  CHECK(graph.count("mul") == 1);
  CHECK(graph.count("size") == 0);
}

struct Capturing : Reader {
  Tensor table = floats({1, 2});
  Tensor twin = floats({1, 2});
  WICK_MODULE(Capturing, base(Reader), ignore(table), ignore(twin));
  Tensor forward(const Tensor& x) const { return (x + table) * Tensor{table} - twin; }
};

TEST_CASE("F7: a real tensor becomes one constant for each identity, under a name that no member has") {
  const Graph graph = trace(Capturing{}, row);
  const std::vector<Node> constants = nodes_named(graph, "constant");
  REQUIRE(constants.size() == 2);
  CHECK(graph.users(graph.results(constants[0])[0]).size() == 2);
  CHECK(graph.names().at(graph.results(constants[0])[0]) == "constant_1");
  CHECK(Instance{compile(Capturing{}, graph)}.run(ones({1, 2})) == Elements{{1, 4}, {1, 2}});
}

enum class Side : std::uint8_t { left, right };

struct Options {
  WICK_MODULE(Options, method(forward, x, flag, side, mode), method(nested, pair), method(masked, x, mask));
  constexpr Tensor forward(const Tensor& x, const Scalar& flag, Side side, std::string_view mode) const {
    return x * (flag ? 2 : 3) + (side == Side::left ? 10 : 20) + mode.size();
  }
  constexpr Tensor nested(const std::pair<Tensor, Size>& pair) const { return pair.first + (pair.second > 1 ? 1 : 0); }
  Tensor masked(const Tensor& x, const Tensor& mask) const { return mask.sum() > 1 ? x : -x; }
};

TEST_CASE("F8: a concrete argument can be branched on, stays an input, and is checked") {
  const Tensor x = ones({1, 2});
  for (const bool optimize : {false, true}) {
    Instance model{compile(Options{}, method<"forward">(row, concrete(true), concrete(Side::left), concrete("fast")),
                           method<"masked">(row, concrete(floats({1, 1}))), CompileOptions{optimize})};
    CHECK(model.program().method("forward")->inputs().size() == 4);
    CHECK(model.run(x, true, Side::left, "fast") == Elements{{16, 16}, {1, 2}});
    CHECK_ERROR("argument flag: was fixed at true when traced, and is false", model.run(x, false, Side::left, "fast"));
    CHECK_ERROR("argument side: was fixed at 0 when traced, and is 1", model.run(x, true, Side::right, "fast"));
    CHECK_ERROR("argument mode is fixed at \"fast\"", model.run(x, true, Side::left, "slow"));
    CHECK(model.run("masked", x, floats({1, 1})) == Elements{{1, 1}, {1, 2}});
    CHECK_ERROR("argument mask is fixed at the f32[2]", model.run("masked", x, floats({1, 0})));
  }
}

TEST_CASE("F8: inside a nested argument, specs stay symbolic and may carry a key") {
  constexpr auto request = method<"nested">(specs(keyed<"image">(row), concrete(2)));
  const Graph graph = static_trace<Options, request>;
  CHECK(graph.key(graph.producer(graph.inputs()[0])) == "image");
  CHECK(graph.key(graph.producer(graph.inputs()[1])).empty());
  Instance model{compile(Options{}, graph)};
  CHECK(model.run(std::pair{ones({1, 2}), 2}) == Elements{{2, 2}, {1, 2}});
  CHECK_ERROR("argument pair.1: was fixed at 2 when traced, and is 0", model.run(std::pair{ones({1, 2}), 0}));
  check_tracers_agree<Options, request>();
}

struct Sums {
  WICK_MODULE(Sums);
  constexpr Tensor forward(const Tensor& x, const Scalar& s) const {
    const Size n = x.size(0);
    return x / wick::sqrt(n) + wick::pow(s, 2) + wick::floor(wick::log2(n * 2 + 1)) - (n / 2) % 3 + wick::exp(-s);
  }
};

TEST_CASE("F10: arithmetic and maths on symbolic sizes and scalars are recorded") {
  const auto check = [](auto& run) {
    CHECK(run(full({4}, 2.0), 0.0) == Elements{{3, 3, 3, 3}});
    CHECK(run(full({1}, 2.0), 2.0) == Elements{{7 + std::exp(-2.0)}});
  };
  in_every_way(Sums{}, check, spec<float, dim("n", 8)>, 1.0);
  check_tracers_agree<Sums, spec<float, dim("n", 8)>, 1.0>();
}

template <bool IsTraced>
struct Polar {
  static constexpr bool wick_traced_construction = IsTraced;
  BOOST_HANA_DEFINE_STRUCT(Polar, (Tensor, radius), (Tensor, height));
  constexpr Polar() = default;
  constexpr Polar(const Tensor& x, const Tensor& y) : radius{sqrt(x * x + y * y)}, height{y} {}
};

template <bool IsTraced>
struct Measure {
  WICK_MODULE(Measure);
  constexpr Tensor forward(const Tensor& x) const {
    const auto fixed = construct<Polar<IsTraced>>(full({}, 3.0), full({}, 4.0));
    const auto point = construct<Polar<IsTraced>>(x * 3, x * 4);
    return point.radius + point.height + fixed.radius;
  }
};

TEST_CASE("F11: constructing an opted-in struct from symbolic values is one node") {
  const Graph graph = trace(Measure<true>{}, row);
  CHECK(graph.count("Polar<true>") == 1);
  CHECK(graph.count("sqrt") == 1);
  CHECK(trace(Measure<false>{}, row).count("call_module") == 0);
  in_every_way(Measure<true>{}, [](auto& run) { CHECK(run(ones({1, 2})) == Elements{{14, 14}, {1, 2}}); }, row);
  check_tracers_agree<Measure<true>, row>();
}

TEST_CASE("F12: branching on, iterating over or reading a symbolic value gives the line and the remedy") {
  const auto check = [](int line, const char* remedy, Tensor (*function)(const Tensor&, const Scalar&)) {
    const std::string message = error_of([&] { return trace(function, spec<float, dim("n", 4)>, 1.0); });
    CHECK_CONTAINS(message, remedy);
    CHECK_CONTAINS(message, ("(symbolic.cpp:" + std::to_string(line) + ')').c_str());
  };
  // clang-format off
  check(__LINE__, "wick::cond", [](const Tensor& x, const Scalar&) { return x.sum() > 0 ? x : -x; });
  check(__LINE__, "wick::cond", [](const Tensor& x, const Scalar&) { return x.size(0) * 2 > 3 ? x : -x; });
  check(__LINE__, "wick::cond", [](const Tensor& x, const Scalar& s) { return s > x.size(0) ? x : -x; });
  check(__LINE__, "wick::scan", [](const Tensor& x, const Scalar&) { return x * x.span<float>()[0]; });
  check(__LINE__, "wick::cond", [](const Tensor& x, const Scalar&) { return x * x.sum().item<float>(); });
  check(__LINE__, "make the dimension fixed", [](const Tensor& x, const Scalar&) { return x.unbind().back(); });
  check(__LINE__, "compute with the Scalar", [](const Tensor& x, const Scalar& s) { return x * s.value(); });
  // clang-format on
}

}  // namespace
