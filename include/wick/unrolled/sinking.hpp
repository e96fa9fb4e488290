// A recurrent layer projects all its inputs before its loop. With few features it is faster to do that in each turn,
// while the turn waits for the one before, and it needs no memory for the whole sequence.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail::unrolled {

constexpr bool has_one_use(const Ir& ir, Value value) {
  return ir.values[value].first_use >= 0 && ir.uses[ir.values[value].first_use].next < 0;
}

/// Moves each small `linear` whose result only a `scan` slices into that scan's body.
constexpr void sink_projections(Graph& graph) {
  Ir& ir = ir_of(graph);
  for (const Node scan : nodes_of(ir)) {
    if (ir.nodes[scan].kind != NodeKind::scan) continue;
    const Region body = ir.region(scan, 0);
    const std::vector<Value> inputs = inputs_of(ir, body);
    for (int index = ir.nodes[scan].target; index < static_cast<int>(inputs.size()); ++index) {
      const Value all = ir.operand(scan, index);
      const Node linear = ir.values[all].node;
      if (!applies(graph, linear, Op::linear) || ir.nodes[linear].region != ir.nodes[scan].region ||
          !has_one_use(ir, all))
        continue;
      const Value x = ir.operand(linear, 0);
      if (ir.type(x).shape.rank < 2 || ir.type(x).shape.numel(1, ir.type(x).shape.rank) > most_projected_features)
        continue;

      const Value slice = inputs[static_cast<std::size_t>(index)];
      ir.set_use(ir.nodes[scan].operands.first + index, x);
      ir.replace_uses(slice, all);
      ir.set_use(ir.nodes[linear].operands.first, slice);
      ir.values[all].type = ir.type(slice);
      Shape& shape = ir.values[slice].type.shape;
      shape[shape.rank - 1] = ir.type(x).shape[shape.rank];
      ir.unlink(linear);
      ir.link(linear, body, ir.nodes[ir.values[inputs.back()].node].next);
    }
  }
}

}  // namespace wick::detail::unrolled
