// An interpreter is a replay whose every node makes a detour through the interpreter's steps.
#pragma once

#include <wick/script/script_replay.hpp>
#include <wick/toolkit/interpreter.hpp>

namespace wick {

/// One run, as the steps see it.
class Interpreter::Engine {
 public:
  Node current = Node::none;  ///< The node whose step is being taken.

  virtual ~Engine() = default;
  virtual Tensors evaluate(Node node, const Tensors& operands) = 0;
  virtual Tensors evaluate(Region region, const Tensors& inputs) = 0;
};

WICK_LAZY class Interpreter::Run final : public Engine, public detail::ScriptReplay<> {
 public:
  Run(Interpreter& owner, const detail::Tree& slots) : ScriptReplay{owner.graph_, slots}, owner_{owner} {}

 private:
  Tensors evaluate(Node node, const Tensors& operands) override { return ScriptReplay::run_node(node, operands); }
  Tensors evaluate(Region region, const Tensors& inputs) override { return ScriptReplay::run_region(region, inputs); }
  Tensors run_node(Node node, const Tensors& operands) override {
    const detail::Scoped step{current, node};
    return owner_.run_node(node, operands);
  }

  Interpreter& owner_;
  detail::Scoped<Engine*> innermost_{owner_.engine_, this};
};

WICK_DECL Interpreter::Interpreter(const ScriptModule& module, std::string_view method)
    : module_{detail::implementation_of(module)}, graph_{module_.graph(method)} {}

WICK_LAZY_DECL Interpreter::Tensors Interpreter::run_flat(const Tensors& inputs) {
  return Run<>{*this, run_tables_of(module_).tree}.run(inputs);
}

WICK_LAZY_DECL detail::Leaves Interpreter::run_nested(const detail::RunArguments& arguments) {
  const detail::Candidate method = detail::candidate_of(graph_);
  const detail::Dispatch call = detail::dispatch({&method, 1}, graph_.name(), arguments);
  return {detail::pool_of<Tensor>(run_flat({call.inputs.begin(), call.inputs.end()})), method.output_layout};
}

WICK_DECL Interpreter::Tensors Interpreter::run_node(Node node, const Tensors& operands) {
  switch (graph_.kind(node)) {
    case NodeKind::placeholder: return placeholder(node, operands);
    case NodeKind::get_attr: return get_attr(node, operands);
    case NodeKind::set_attr: return set_attr(node, operands);
    case NodeKind::constant: return constant(node, operands);
    case NodeKind::call_function: return call_function(node, operands);
    case NodeKind::call_method: return call_method(node, operands);
    case NodeKind::call_module: return call_module(node, operands);
    case NodeKind::cond: return cond(node, operands);
    case NodeKind::loop: return loop(node, operands);
    case NodeKind::scan: return scan(node, operands);
    case NodeKind::output: break;
  }
  return output(node, operands);
}

WICK_DECL Interpreter::Tensors Interpreter::evaluate(Node node, const Tensors& operands) {
  if (!engine_) detail::raise("a step can be taken only during a run");
  if (node != engine_->current) detail::raise("a step can run only the node that it was given");
  const std::size_t expected = graph_.kind(node) == NodeKind::placeholder ? 1 : graph_.operands(node).size();
  if (operands.size() != expected)
    detail::raise(graph_.operation(node), ": the node has ", expected, " operands, not ", operands.size());
  return engine_->evaluate(node, operands);
}

WICK_DECL Interpreter::Tensors Interpreter::run_region(Region region, const Tensors& inputs) {
  if (!engine_) detail::raise("run_region: a step can be taken only during a run");
  const std::size_t expected = graph_.inputs(region).size();
  if (detail::ir_of(graph_).regions[region].owner != engine_->current)
    detail::raise("run_region: a step can run only its node's regions");
  if (inputs.size() != expected)
    detail::raise("run_region: the region takes ", expected, " inputs, not ", inputs.size());
  return engine_->evaluate(region, inputs);
}

}  // namespace wick
