// What the tests that edit graphs have in common.
#pragma once

#include "support/checks.hpp"

namespace wick::test {

using Tensors = std::vector<Tensor>;

/// Any function of two tensors and a state as one class of module, so that the tracer is instantiated once.
struct Body {
  Tensors (*body)(State&, const Tensor&, const Tensor&);
  State total{spec<float, 2>, 1.0};
  WICK_MODULE(Body, body, total);
  Tensors forward(const Tensor& x, const Tensor& y) { return body(total, x, y); }
};

inline Graph graph_of(const Body& body, const Spec& x = spec<float, 2>, const Spec& y = spec<float, 2>) {
  return trace(body, x, y);
}

/// The first node with this operation, or a later one.
inline Node find_node(const Graph& graph, std::string_view operation, int skipped = 0) {
  for (const Node node : graph.nodes())
    if (graph.operation(node) == operation && skipped-- == 0) return node;
  throw Error{"the graph has no such " + std::string{operation}};
}

inline Value find_value(const Graph& graph, std::string_view operation, int skipped = 0) {
  return graph.results(find_node(graph, operation, skipped))[0];
}

/// Checks that `graph`, bound to `bound`, gives what `expected` does eagerly: node by node, and from bytecode with the
/// passes off and on. A second call shows what the first wrote.
inline void check_computes(const Body& bound, const Graph& graph, Body expected, const Tensor& x = floats({-1, 2}),
                           const Tensor& y = floats({3, 0.5})) {
  graph.check();
  Interpreter interpreter{bound, graph};
  Instance plain{compile(bound, graph, CompileOptions{.optimize = false})};
  Instance optimised{compile(bound, graph, CompileOptions{})};
  for (int call = 0; call < 2; ++call) {
    const Tensors wanted = expected(x, y);
    for (const Tensors& results :
         {interpreter.run<Tensors>(x, y), plain.run<Tensors>(x, y), optimised.run<Tensors>(x, y)}) {
      REQUIRE(results.size() == wanted.size());
      for (std::size_t index = 0; index < wanted.size(); ++index) CHECK(results[index] == Near{wanted[index]});
    }
  }
}

/// The message with which `edit` is refused. Checks that the graph is as it was.
inline std::string refusal(Graph& graph, const std::function<void()>& edit) {
  const Graph before = graph;
  std::string message = error_of(edit);
  CHECK(graph == before);
  CHECK(text_of(graph) == text_of(before));
  CHECK(graph.schema() == before.schema());
  graph.check();
  return message;
}

}  // namespace wick::test

/// A `Body` from the statements of a function of `total`, `x` and `y`.
#define BODY(...)                                                                      \
  wick::test::Body {                                                                   \
    []([[maybe_unused]] wick::State& total, [[maybe_unused]] const wick::Tensor& x,    \
       [[maybe_unused]] const wick::Tensor& y) -> wick::test::Tensors { __VA_ARGS__; } \
  }
/// Checks that the statement is refused with these words, and leaves `graph` alone.
#define CHECK_EDIT_REFUSED(part, ...) CHECK_CONTAINS(wick::test::refusal(graph, [&] { __VA_ARGS__; }), part)
