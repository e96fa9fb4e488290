#pragma once

#include <wick/compile/ports.hpp>
#include <wick/core/portable_name.hpp>
#include <wick/runtime/linked.hpp>
#include <wick/script/any_interface.hpp>
#include <wick/script/script_builder.hpp>

namespace wick::detail {

WICK_DECL void AnyInterface::add_to(TreeBuilder& builder, const Step& step) const {
  if (builder.reach() == Reach::behind_interfaces) module_->add_to(builder, step);
  else builder.add_closed(step, wick_kind, class_name_, class_id_, *this);
}

WICK_DECL Leaves AnyInterface::call_erased(const char* method, const Leaves& arguments) const {
  require_reachable(*this);
  if (!context.tracer) return module_->call(method, arguments).value();
  auto& tracer = static_cast<Tracer&>(*context.tracer);
  const ErasedMember* address = this;
  const ModuleScope scope{&tracer, address, class_id_, method, {}};
  const int member = tracer.member_at(address, class_id_);
  if (member < 0) tracer.fail({method}, copied_receiver_cause);
  const Pool<Value> operands = values_of(tracer, arguments.tensors, {method});
  CallSignature signature{method, {}, arguments.layout};
  for (const Value operand : operands) signature.inputs.push_back(tracer.ir().type(operand));
  signature.normalize();
  // The module that is here now says what types the call gives, and any later one must give the same.
  std::optional<Graph> callee;
  try {
    callee = trace_signature(*prepare_(*module_).module, signature);
  } catch (const Error& error) {
    raise_at({}, error.what());
  }
  const Types results = results_for_caller(signature.inputs, types_of(*callee, callee->outputs()), arguments.tensors);
  return {
      record_call(tracer, member, signature.function_name(), operands, words_of(arguments.layout), results, {method}),
      ir_of(*callee).output_layout};
}

WICK_DECL ScriptModule AnyInterface::implementation_for(Span<const CallSignature> calls) const {
  const PreparedModule ready = prepare_(*module_);
  std::vector<Graph> graphs;
  for (const CallSignature& call : calls) graphs.push_back(trace_signature(*ready.module, call));
  ScriptModule module = convert_tree(tree_of(*ready.module), ready.sources, graphs);
  ScriptNode& node = node_of(module);
  node.host = node.source;
  node.source = ready.module;
  node.methods.clear();
  for (std::size_t index = 0; index < calls.size(); ++index)
    node.methods.emplace_back(calls[index].function_name(), std::move(graphs[index]));
  return module;
}

WICK_DECL ScriptModule AnyInterface::scripted(Span<const CallSignature> calls) const {
  Tree own;
  TreeBuilder builder{own, Reach::own};
  add_to(builder, {});
  return ScriptModule{{.type = std::make_shared<ConcreteType>(own.type), .implementation = implementation_for(calls)}};
}

/// A call that compiled code makes, and what it expects back.
struct Contract {
  CallSignature call;
  List<Type> results;
  Pool<int> layout;
};

/// Scripts `child` for the calls that were compiled against another module, if it gives what that one gave.
inline ScriptModule fulfil(Span<const Contract> contracts, const AnyInterface& child, std::string_view path) {
  std::vector<CallSignature> calls;
  for (const Contract& contract : contracts) calls.push_back(contract.call);
  std::optional<ScriptModule> module;
  try {
    module = child.implementation_for(calls);
  } catch (const Error& error) {
    raise(path, ": the new module does not conform: ", error.what());
  }
  for (std::size_t index = 0; index < contracts.size(); ++index) {
    const Contract& contract = contracts[index];
    const Graph& graph = *node_of(*module).methods[index].graph;
    const List<Type> results = types_of(graph, graph.outputs());
    if (ir_of(graph).output_layout != contract.layout || results.size() != contract.results.size())
      raise(path, ": the new module does not conform: ", graph.name(), " gives another number of results");
    for (std::size_t result = 0; result < results.size(); ++result) {
      const Type& expected = contract.results[result];
      bool fits = admits_all(expected, results[result]);
      for (int dim = 0; dim < expected.shape.rank; ++dim)
        fits &= expected.label(dim) < Type::first_named || expected.label(dim) == results[result].label(dim);
      if (!fits)
        raise(path, ": the new module does not conform: ", graph.name(), " gives ", results[result],
              " where its caller was compiled for ", expected);
    }
  }
  return std::move(*module);
}

inline void require_interface(std::string_view path, MemberKind kind, std::string_view class_name,
                              const AnyInterface& child) {
  if (kind != MemberKind::interface) raise(path, ": only an Interface can be swapped, and this is a ", name_of(kind));
  if (portable_name(class_name) != portable_name(child.class_name()))
    raise(path, ": the interface is ", class_name, ", not ", child.class_name());
}

WICK_DECL void swap_in(ScriptModule& module, std::string_view path, const AnyInterface& child) {
  ScriptNode& node = node_of(module[path]);
  require_interface(path, node.record().kind, node.record().class_name, child);
  std::vector<Contract> contracts;
  for (const ScriptMethod& method : node_of(*node.implementation).methods) {
    const Graph& graph = *method.graph;
    contracts.push_back({{std::string{graph.name()}, types_of(graph, graph.inputs()), ir_of(graph).input_layout},
                         types_of(graph, graph.outputs()),
                         ir_of(graph).output_layout});
  }
  node.implementation = fulfil(contracts, child, path);
}

inline bytecode::Index find_interface(const bytecode::Image& image, std::string_view path) {
  Text interfaces;
  for (bytecode::Index member = 0; member < image.members.size(); ++member) {
    if (path_length(image, member) == path.size() && path_of(image, member) == path) return member;
    if (image.members[member].kind == MemberKind::interface)
      interfaces << (interfaces.empty() ? "" : ", ") << path_of(image, member);
  }
  raise("there is no member '", path, "'; the interfaces are: ", interfaces.empty() ? "none" : interfaces.view());
}

WICK_DECL Program swapped(const Program& program, std::string_view path, const AnyInterface& child,
                          const CompileOptions& options) {
  const bytecode::Image& image = image_of(program);
  const bytecode::Index member = find_interface(image, path);
  require_interface(path, image.members[member].kind, image.text(image.members[member].class_name), child);
  std::vector<Contract> contracts;
  for (const bytecode::Function& function : image.functions) {
    if (function.member != member) continue;
    contracts.push_back({{std::string{called_method(image.text(function.name))},
                          port_types(image, function, function.inputs), port_layout(image, function.input_layout)},
                         port_types(image, function, function.outputs),
                         port_layout(image, function.output_layout)});
    contracts.back().call.normalize();
  }
  const ScriptModule replacement = fulfil(contracts, child, path);
  ScriptBuilder builder{options, optimize};
  builder.add_program(program, nullptr, member, &replacement);
  return builder.finish();
}

WICK_DECL void swap_in(Instance& instance, std::string_view path, const AnyInterface& child,
                       const CompileOptions& options) {
  Instance next{swapped(instance.program(), path, child, options), options_like(instance)};
  raise_if_failed(take_state(next, instance, find_interface(image_of(instance.program()), path)));
  instance = std::move(next);
}

}  // namespace wick::detail
