// Tracing a function on a graph's values, and inserting the result.
#pragma once

#include <wick/graph/check.hpp>
#include <wick/graph/copy.hpp>
#include <wick/toolkit/insertion.hpp>
#include <wick/trace/record.hpp>

namespace wick::detail {

WICK_LAZY_DECL Ir trace_on(const Ir& host, Span<const Value> arguments, const TensorFunction& function) {
  GraphTracer tracer{tree_of(nullptr), "forward"};
  tracer.declare_dimensions_of(host);
  std::vector<Tensor> inputs;
  for (const Value argument : arguments) inputs.push_back(tracer.input_like(record_of(host, argument).type));
  finish(tracer, function(inputs));
  return std::move(tracer.ir());
}

WICK_LAZY_DECL Graph::Values insert_function(Graph& graph, Node before, const TensorFunction& function,
                                             const Graph::Values& arguments) {
  Ir& ir = ir_of(graph);
  require_place(ir, before);
  for (std::size_t index = 0; index < arguments.size(); ++index)
    if (record_of(ir, arguments[index]); !is_visible(ir, arguments[index], before))
      raise("insert_code: argument ", index, " is not defined before it");
  const Ir code = trace_on(ir, arguments, function);
  return NodeCopier{ir, code, ir.nodes[before].frame}.copy_region(Region::root, arguments, before);
}

WICK_LAZY_DECL Value transform_by(Graph& graph, Value value, const TensorFunction& function) {
  Graph edited = graph;
  Ir& ir = ir_of(edited);
  const Node producer = graph.producer(value);
  Node before = ir.nodes[producer].next;
  while (graph.kind(before) == NodeKind::placeholder) before = ir.nodes[before].next;
  const Ir code = trace_on(ir, {&value, 1}, function);
  const Graph::Values results =
      NodeCopier{ir, code, ir.nodes[producer].frame}.copy_region(Region::root, {&value, 1}, before);
  if (results.size() != 1) raise("transform_value: the function gives ", results.size(), " tensors, not 1");
  require_replacement(ir, "transform_value", value, results[0]);
  const Ir& original = ir_of(graph);
  for (int use = original.values[value].first_use; use >= 0; use = original.uses[use].next) ir.set_use(use, results[0]);
  edited.check();
  graph = std::move(edited);
  return results[0];
}

}  // namespace wick::detail
