// What a path compiles: its graph, with guards that can be told from the user's checks, and with inputs in place of the
// literals that change from call to call.
#pragma once

#include <wick/graph/graph.hpp>
#include <wick/jit/capture.hpp>

namespace wick::detail::jit {

/// `check` as an operator of its own. A failure is a guard's if the step that failed has this description.
WICK_HIDDEN inline constexpr Operator guard_description = describe(Op::check);
WICK_HIDDEN inline constexpr NamedOperator guard_operator{"jit guard", &guard_description, &built_in::check_kernel};

/// The elements of a node for which `is_literal` holds.
WICK_LAZY Tensor literal_value(const Ir& ir, Node node) {
  const Type& type = ir.type(ir.result(node));
  if (ir.nodes[node].kind == NodeKind::constant) return make_tensor(type, ir.constants[ir.nodes[node].target]);
  return make_filled(type, Number::from_element(ir.attributes_of(node)[1], type.dtype));
}

/// Each of `lifted` becomes a further input, in order.
WICK_LAZY Graph program_graph(Graph graph, Span<const Read> reads, Span<const Node> lifted) {
  Ir& ir = ir_of(graph);
  for (const Read& read : reads) ir.nodes[read.guard].op = Primitive{guard_operator};
  // The body of an `allow_in_graph` function may use an outer constant, but no other outer value.
  if (!lifted.empty()) graph.inline_leaves();
  for (const Node literal : lifted) {
    const Extent name = store_text(ir.characters, Text{}.write("captured_", ir.inputs.size()).view());
    const Node input = ir.create({.kind = NodeKind::placeholder, .name = name});
    ir.replace_uses(ir.result(literal), ir.add_result(input, Type{ir.type(ir.result(literal))}));
    Node body = ir.regions[Region::root].first;
    while (ir.nodes[body].kind == NodeKind::placeholder) body = ir.nodes[body].next;
    ir.link(input, Region::root, body);
    ir.inputs.push({});
    ir.erase(literal);
  }
  return graph;
}

}  // namespace wick::detail::jit
