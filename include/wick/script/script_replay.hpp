// Replaying a graph of a scripted module, whose members can answer the calls that leave the graph.
#pragma once

#include <wick/script/module_host.hpp>
#include <wick/script/script_node.hpp>
#include <wick/trace/replay.hpp>

namespace wick::detail {

WICK_LAZY class ScriptReplay : public Replay<> {
 public:
  /// `tree` is a scripted module's. Unless it `is_mutable`, a write to it is an error.
  ScriptReplay(const Graph& graph, const Tree& tree, bool is_mutable = true)
      : Replay{graph, tree}, is_mutable_{is_mutable} {}

 protected:
  Tensors run_node(Node node, const Tensors& operands) override {
    if (!is_mutable_ && ir().nodes[node].kind == NodeKind::set_attr) raise_at({}, const_call_cause);
    return Replay::run_node(node, operands);
  }

  Tensors call_out(Node node, const Tensors& operands) override {
    const ScriptModule& receiver = scripted_member(tree(), ir().nodes[node].target);
    require_reachable(receiver);
    ScriptNode& inside = node_of(receiver);
    const std::string_view name = ir().text(ir().nodes[node].name);
    if (inside.native) return call_native(node, *inside.native, operands);
    if (const Box<ScriptModule>& behind = inside.implementation)
      return ScriptReplay{*node_of(*behind).graph_named(name), run_tables_of(*behind).tree, is_mutable_}.run(operands);
    if (inside.program) {
      RunArguments arguments;
      for (const Tensor& operand : operands) arguments.add(operand);
      arguments.leaves.layout = candidate_named(inside.program->program(), name).input_layout;
      const Leaves results = run_program(*inside.program, is_mutable_, name, arguments, true);
      return {results.tensors.begin(), results.tensors.end()};
    }
    Tensors results = call_host_method(*current_host(receiver), name, ir().attributes_of(node), operands);
    for (int index = 0; index < std::min(ir().nodes[node].result_count, static_cast<int>(results.size())); ++index) {
      Tensor& result = results[static_cast<std::size_t>(index)];
      const Type& declared = ir().type(ir().result(node, index));
      result = as_declared(result, declared);
      if (!declared.admits(content_of(result).type))
        raise(name, ": the result does not fit: expected ", declared, ", but got ", content_of(result).type,
              misdeclared_remedy);
    }
    return results;
  }

 private:
  Tensors call_native(Node node, const AnyOpaque& native, const Tensors& operands) const {
    const Types declared = types_of(ir(), results_of(ir(), node));
    try {
      const Pool<Tensor> results = object_to_call(native)->answer(
          ir().text(ir().nodes[node].name), ir().attributes_of(node), pool_of<Tensor>(operands), declared);
      return {results.begin(), results.end()};
    } catch (const std::exception& error) {
      raise_at({}, error.what());
    }
  }

  bool is_mutable_;
};

}  // namespace wick::detail
