// The printers' text. That generated source compiles and traces to its graph is test/build/to_cpp_check.cpp.
#include <map>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct DrawnBlock {
  nn::Linear fc{2, 3};
  WICK_MODULE(DrawnBlock, fc);

  Tensor forward(const Tensor& x) const { return relu(fc(x)); }
};

struct Drawn {
  std::map<std::string, DrawnBlock> blocks;
  State level{spec<float>, 2.5};
  WICK_MODULE(Drawn, blocks, level);

  explicit Drawn(const std::string& key = "first") { blocks[key]; }

  Tensor forward(const Tensor& x) {
    const Tensor y = blocks.begin()->second(x);
    level = level + y.sum();
    return cond(level > 0.0, [&] { return exp(y); }, [&] { return softmax(y, 1); });
  }
};

struct CallsOut {
  WICK_MODULE(CallsOut, host(outside));

  static Tensor outside(const Tensor& x) { return x; }
  Tensor forward(const Tensor& x) const { return call<"outside">(*this, x); }
};

constexpr auto drawn_rows = spec<float, dim("rows", 4), 2>;

/// The labels of the clusters around the first box whose label starts with `box`.
std::string clusters_around(const std::string& dot, const std::string& box) {
  std::vector<std::string> open;
  std::istringstream lines{dot};
  for (std::string line; std::getline(lines, line) && line.find("[label=\"" + box) == std::string::npos;) {
    if (line.ends_with(" }")) open.pop_back();
    if (line.find("subgraph cluster_") == std::string::npos) continue;
    std::getline(lines, line);
    const std::size_t start = line.find('"') + 1;
    open.push_back(line.substr(start, line.find("\"; ") - start));
  }
  std::string path;
  for (const std::string& label : open) path += '/' + label;
  return path;
}

TEST_CASE("F15: to_dot draws modules and regions as clusters, with shapes on the edges and weights in their users") {
  const std::string dot = to_dot(trace(Drawn{}, drawn_rows));
  CHECK(clusters_around(dot, "linear") == "/blocks.first/blocks.first.fc");
  CHECK(clusters_around(dot, "relu") == "/blocks.first");
  CHECK(clusters_around(dot, "write level").empty());
  CHECK(clusters_around(dot, "cond") == "/");
  CHECK(clusters_around(dot, "exp") == "//then");
  CHECK(clusters_around(dot, "softmax") == "//else");
  CHECK_CONTAINS(dot, R"([label="linear\nweight: f32[3, 2]\nbias: f32[3]"])");
  CHECK_CONTAINS(dot, R"([label="lt\nleft 0.0: f32[]"])");
  CHECK_CONTAINS(dot, R"([label=" f32[rows<=4, 2]"])");
  std::istringstream lines{dot};
  for (std::string line; std::getline(lines, line);)
    if (line.find(" -> ") != std::string::npos) CHECK((line.ends_with("]\"];") || line.ends_with("[style=dashed];")));
}

TEST_CASE("F15: both printers escape every name") {
  const auto graph = [](const std::string& key) { return trace(Drawn{key}, spec<float, dim("\"n\\", 4), 2>); };
  struct Spelling {
    std::string key, dot, cpp;
  };
  for (const auto& [key, dot, cpp] : std::vector<Spelling>{
           {"a\"];b", R"(a\"];b)", R"(named(a_b, "a\"];b"))"},
           {"\\N\\", R"(\\N\\)", R"(named(n, "\\N\\"))"},
           {"a\r\nb", R"(a\\x0d\\x0ab)", R"(named(a_b, "a\015\012b"))"},
           {"&lt;", "&amp;lt;", R"(named(lt, "&lt;"))"},
           {"caf\xc3\xa9", "caf\xc3\xa9", R"(named(caf, "caf\303\251"))"},
           {"caf\xe9", R"(caf\\xe9)", R"(named(caf, "caf\351"))"},
           {"class", "class", R"(named(item_class, "class"))"},
           {"0", "0", R"(named(item_0, "0"))"},
       }) {
    CHECK(clusters_around(to_dot(graph(key)), "relu") == "/blocks." + dot);
    CHECK_CONTAINS(to_cpp(graph(key)), cpp.c_str());
  }
  CHECK_CONTAINS(to_dot(graph("a")), R"(f32[\"n\\<=4, 2])");
  CHECK_CONTAINS(to_cpp(graph("a")), R"(wick::dim("\"n\\", 4))");
  CHECK_CONTAINS(to_cpp(graph("a\nb")), R"(// blocks.a\012b: f32[\"n\\<=4, 3])");
  CHECK_ERROR("cannot hold a zero byte", to_cpp(graph({"a\0b", 3})));
  for (const char* name : {"", "a b", "1st", "class"}) CHECK_ERROR("cannot name a namespace", to_cpp(graph("a"), name));
}

TEST_CASE("F15: to_cpp calls public functions where it can, and keeps start values if it has the module") {
  const Graph graph = trace(Drawn{}, drawn_rows);
  CHECK_CONTAINS(to_cpp(graph), "wick::linear(input, blocks.first.fc.weight, blocks.first.fc.bias);");
  CHECK_CONTAINS(to_cpp(graph), R"(primitive::apply("softmax", {relu}, {/*dim=*/1});)");
  CHECK_CONTAINS(to_cpp(graph, Drawn{}), "wick::State level{wick::Spec{wick::DType::f32, {}}, 2.5};\n");
  CHECK_ERROR("the module differs from the graph's", to_cpp(graph, Drawn{"other"}));
}

TEST_CASE("F15: a leaf is one box, and its body is its source") {
  const Graph graph = wick::Tracer{}.trace(Drawn{}, drawn_rows);
  REQUIRE(graph.count("call_module") == 1);
  CHECK_CONTAINS(to_dot(graph), R"([label="blocks.first.fc)");
  CHECK(to_dot(graph).find("linear") == std::string::npos);
  CHECK_CONTAINS(to_cpp(graph), "wick::linear(input, blocks.first.fc.weight, blocks.first.fc.bias);");
}

TEST_CASE("F15: a call out of the graph is drawn, but has no source") {
  const Graph graph = trace(CallsOut{}, spec<float, 2>);
  CHECK_CONTAINS(to_dot(graph), R"x([label="outside()"])x");
  CHECK_ERROR("to_cpp: the node call_method(self.outside) calls a host method", to_cpp(graph));
}

TEST_CASE("F15: what generated source calls checks its arguments") {
  CHECK(primitive::apply("sub", {floats({5}), floats({3})}) == Elements{{2}});
  CHECK_ERROR("there is no primitive named \"nope\"", primitive::apply("nope", {}));
  CHECK_ERROR("cannot take 1 operands", primitive::apply("sub", {floats({5})}));
  CHECK_ERROR("call apply_many", primitive::apply("topk", {floats({5})}, {1, 0, true}));
  CHECK_ERROR("do not make f32[2]", primitive::constant<float>(DType::f32, {2}, {1}));
  CHECK_NOTHROW(primitive::check(primitive::value(true), "sizes agree"));
  CHECK_ERROR("sizes agree", primitive::check(primitive::value(false), "sizes agree"));
  CHECK_NOTHROW(primitive::expect(primitive::value(3), 3, "argument k"));
  CHECK_ERROR("argument k: ", primitive::expect(primitive::value(4), 3, "argument k"));
}

struct Started {
  State level{spec<float, 2>, 1.0};
  State count{spec<std::int64_t>, -3};
  Attribute<bool> is_on{true};
  Attribute<double> gain{0.5};
  WICK_MODULE(Started, level, count, is_on, gain);

  constexpr Tensor forward(const Tensor& x) const { return x * gain + level + count; }
};

TEST_CASE("V33: to_cpp keeps the start values and attributes of the module that was traced") {
  const Graph in_compiler = static_trace<Started, spec<float, 2>>;
  for (const Graph& graph :
       {trace(Started{}, spec<float, 2>), in_compiler, trace(script(Started{}, in_compiler), spec<float, 2>)}) {
    const std::string source = to_cpp(graph);
    CHECK_CONTAINS(source, "wick::State level{wick::Spec{wick::DType::f32, {2}}, 1.0};");
    CHECK_CONTAINS(source, "wick::State count{wick::Spec{wick::DType::i64, {}}, -3};");
    CHECK_CONTAINS(source, "wick::Attribute<bool> is_on{true};");
    CHECK_CONTAINS(source, "wick::Attribute<double> gain{0.5};");
  }
  CHECK_CONTAINS(to_cpp(in_compiler, Started{.gain = 4.0}), "wick::Attribute<double> gain{4.0};");
}

struct Ramped {
  State ramp{floats({1, 2.5})};
  WICK_MODULE(Ramped, ramp);

  Tensor forward(const Tensor& x) const { return x + ramp; }
};

TEST_CASE("V33: to_cpp writes a start tensor if it is given the module, and refuses otherwise") {
  const Graph graph = trace(Ramped{}, spec<float, 2>);
  CHECK_ERROR("to_cpp: ramp: this State starts as a tensor", to_cpp(graph));
  CHECK_CONTAINS(to_cpp(graph, Ramped{}),
                 "wick::State ramp{primitive::constant<float>(wick::DType::f32, {2}, {1.0F, 2.5F})};");
}

TEST_CASE("V49: to_dot escapes the keys of a map, and to_cpp refuses one") {
  using Named = std::map<std::string, Tensor>;
  const Graph graph = trace([](const Named& xs) { return -xs.begin()->second; }, Named{{"a\"b", ones({2})}});
  CHECK_CONTAINS(to_dot(graph), R"(a\"b)");
  CHECK_ERROR("takes or gives a dictionary", to_cpp(graph));
}

TEST_CASE("V24: to_cpp leaves out a loop's own checks, and keeps a user's that says the same") {
  const auto function = [](const Tensor& x, const Tensor& y) {
    wick::check(x > 0, detail::scanned_length_rule);
    const auto step = [](const Tensor& sum, const std::pair<Tensor, Tensor>& row) {
      return std::pair{sum + row.first, row.second};
    };
    return scan(step, zeros({}), std::pair{x, y}).first;
  };
  const Graph graph = trace(function, spec<float, dim("a", 4)>, spec<float, dim("b", 4)>);
  REQUIRE(graph.count("check") == 2);
  const std::string source = to_cpp(graph);
  CHECK_CONTAINS(source, "primitive::check(");
  CHECK(source.find("primitive::check(") == source.rfind("primitive::check("));
}

}  // namespace
