// Calling an interface, scripting what is behind it, and swapping that.
#pragma once

#include <wick/compile/run.ipp>
#include <wick/core/type_name.hpp>
#include <wick/runtime/linked.hpp>
#include <wick/script/interface.hpp>
#include <wick/script/script_builder.hpp>

namespace wick::detail {

WICK_DECL void AnyInterface::add_to(TreeBuilder& builder, const PathStep& step) const {
  if (builder.reach() == Reach::behind_interfaces) return module_->add_to(builder, step);
  builder.open(step, wick_kind, class_name_, class_id_, *this);
  builder.close();
}

WICK_LAZY_DECL Leaves AnyInterface::call_erased(const char* method, const Leaves& arguments) const {
  require_reachable(*this);
  if (!context.tracer) return module_->call(method, arguments).value();
  GraphTracer& tracer = *current_tracer();
  const MemberCall call{tracer, *this, class_id_, method, {method}};
  const Pool<Value> operands = tracer.values_of(arguments.tensors, {method});
  CallSignature signature{method, types_of(tracer.ir(), operands), arguments.layout};
  signature.normalize();
  // The module that is here now says what types the call gives, and any later one must give the same.
  Ir callee;
  try {
    const TracerSwitch eagerly{nullptr};  // `prepare_for_script` computes on real weights.
    callee = ir_of(trace_signature(*prepare_(*module_).module, signature));
  } catch (const Error& error) {
    raise_at({}, error.what());
  }
  const Types results =
      results_for_caller(signature.inputs, types_of(callee, outputs_of(callee, Region::root)), arguments.tensors);
  return {record_call(tracer, call.member, signature.function_name(), operands, pool_of<i64>(arguments.layout), results,
                      {method}),
          callee.output_layout};
}

WICK_DECL ScriptModule AnyInterface::implementation_for(Span<const CallSignature> calls) const {
  const PreparedModule ready = prepare_(*module_);
  List<Graph> graphs;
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
  return ScriptModule{{.type = share(tree_of(*this).type), .implementation = Box{implementation_for(calls)}}};
}

WICK_LAZY_DECL void require_methods(const ScriptableMember& compiled, std::string_view interface,
                                    std::initializer_list<const char*> methods) {
  const std::vector<std::string> names = compiled.scripted({}).method_names();
  for (const std::string name : methods)
    if (ranges::count(names, name) + ranges::count(names, name + "__0") == 0)
      raise("the module does not conform to ", interface, ": it has no method ", name);
}

/// Scripts a new child for the calls that were compiled against the old one, if it returns what that one did.
WICK_LAZY class InterfaceSwap {
 public:
  /// `kind` and `class_name` are those of the member at `path`.
  InterfaceSwap(const AnyInterface& child, std::string_view path, MemberKind kind, std::string_view class_name)
      : child_{child}, path_{path} {
    if (kind != MemberKind::interface) raise(path, ": only an Interface can be swapped, and this is a ", name_of(kind));
    if (portable_name(class_name) != portable_name(child.class_name_))
      raise(path, ": the interface is ", class_name, ", not ", child.class_name_);
  }

  /// `old` is a function of the child that is there now.
  void expect(const Candidate& old) {
    calls_.push_back({std::string{called_method(old.name)}, old.input_types, old.input_layout}).normalize();
    expected_.push_back(old);
  }

  ScriptModule replacement() const try {
    ScriptModule module = child_.implementation_for(calls_);
    for (std::size_t index = 0; index < calls_.size(); ++index)
      check_results(candidate_of(*node_of(module).methods[index].graph), expected_[index]);
    return module;
  } catch (const Error& error) {
    raise(path_, ": the new module does not conform: ", error.what());
  }

 private:
  static void check_results(const Candidate& fresh, const Candidate& old) {
    if (fresh.output_layout != old.output_layout || fresh.output_types.size() != old.output_types.size())
      raise(fresh.name, " gives another number of results");
    for (int index = 0; const Type& result : fresh.output_types) {
      const Type& expected = old.output_types[index++];
      bool fits = admits_all(expected, result);
      for (int dim = 0; dim < expected.shape.rank; ++dim)
        fits &= expected.label(dim) < Type::first_named || expected.label(dim) == result.label(dim);
      if (!fits) raise(fresh.name, " gives ", result, " where its caller was compiled for ", expected);
    }
  }

  const AnyInterface& child_;
  std::string_view path_;
  List<CallSignature> calls_;
  List<Candidate> expected_;
};

WICK_LAZY_DECL void swap_in(ScriptModule& module, std::string_view path, const AnyInterface& child) {
  ScriptNode& node = node_of(module[path]);
  InterfaceSwap<> swap{child, path, node.record().kind, node.record().class_name};
  for (const ScriptMethod& method : node_of(*node.implementation).methods) swap.expect(candidate_of(*method.graph));
  *node.implementation = swap.replacement();
}

WICK_LAZY bytecode::Index find_interface(const bytecode::Image& image, std::string_view path) {
  Text interfaces;
  for (bytecode::Index member = 0; member < image.members.size(); ++member) {
    if (path_length(image, member) == path.size() && path_of(image, member) == path) return member;
    if (image.members[member].kind == MemberKind::interface)
      interfaces << (interfaces.empty() ? "" : ", ") << path_of(image, member);
  }
  raise("there is no member '", path, "'; the interfaces are: ", interfaces.empty() ? "none" : interfaces.view());
}

WICK_LAZY_DECL Program swapped(const Program& program, std::string_view path, const AnyInterface& child,
                               const CompileOptions& options) {
  const bytecode::Image& image = image_of(program);
  const bytecode::Index member = find_interface(image, path);
  InterfaceSwap<> swap{child, path, image.members[member].kind, image.text(image.members[member].class_name)};
  for (const bytecode::Function& function : image.functions)
    if (function.member == member) swap.expect(candidate_of(image, function));
  const ScriptModule replacement = swap.replacement();
  ScriptBuilder<> builder{options, optimize<>};
  builder.add_program(program, nullptr, member, &replacement);
  return builder.finish();
}

WICK_LAZY_DECL void swap_in(Instance& instance, std::string_view path, const AnyInterface& child,
                            const CompileOptions& options) {
  Instance next{swapped(instance.program(), path, child, options), options_like(instance)};
  raise_if_failed(take_state(next, instance, find_interface(image_of(instance.program()), path)));
  instance = std::move(next);
}

}  // namespace wick::detail
