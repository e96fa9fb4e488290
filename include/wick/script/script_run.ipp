// Running and lowering a scripted module.
#pragma once

#include <wick/script/script_access.ipp>
#include <wick/script/script_builder.hpp>
#include <wick/script/script_replay.hpp>

namespace wick {
namespace detail {

/// Whether no slot differs between two trees of one type. A native object cannot be compared, so it counts as changed.
inline bool hold_the_same(const Tree& a, const Tree& b) {
  for (int member = 0; member < a.sites.size(); ++member) {
    if (a.type.members[member].kind == MemberKind::opaque) return false;
    const TensorMember* x = a.sites[member].slot;
    const TensorMember* y = b.sites[member].slot;
    if (x && (content_of(*x).cell.get() != content_of(*y).cell.get() || start_of(*x) != start_of(*y))) return false;
  }
  return true;
}

/// A child has no graphs, so its C++ class runs on the scripted module's slots.
WICK_LAZY Leaves run_source(const ScriptModule& module, bool is_mutable, std::string_view method,
                            const RunArguments& arguments) {
  constexpr Reach reach = Reach::behind_interfaces;
  const Tree ours = tree_of(module, reach);
  const Ref<AnyModule> source = current_source(module, ours);
  const std::optional<Leaves> results = source->call(method, arguments.leaves);
  if (!results) raise(method, ": the arguments do not fit its parameters");
  // The call may have changed anything, so this tree is a new one.
  const Tree theirs = tree_of(*source, reach);
  if (const int member = ours.type.first_difference(theirs.type); member >= 0)
    raise(ours.type.path(member), ": ", method,
          " changes this constant, which is part of the compiled code; make it a wick::Attribute");
  if (is_mutable) overwrite_slots(ours, theirs);
  else if (!hold_the_same(ours, theirs)) raise_at({}, const_call_cause);
  return *results;
}

WICK_LAZY_DECL Leaves run_method(const ScriptModule& module, std::optional<std::string_view> name,
                                 const RunArguments& arguments, bool wants_results) {
  require_reachable(module);
  ScriptNode& node = node_of(module);
  const bool is_mutable = node.member != 0 || may_write(module);
  if (node.program) return run_program(*node.program, is_mutable, name, arguments, wants_results);
  const ScriptModule& owner = implementation_of(module);
  const std::string_view wanted = name.value_or("forward");
  const bool is_accessor = wanted.find('.') != std::string_view::npos;
  const bool is_compiled = is_accessor ? node.graph_named(wanted) != nullptr : !node.methods.empty();
  if (!is_compiled && has_source_method(owner, wanted)) return run_source(owner, is_mutable, wanted, arguments);
  if (!is_compiled) raise("there is no method '", wanted, "'; the methods are: ", listed(module.method_names()));

  const RunTables& tables = run_tables_of(module);
  const Dispatch call = dispatch(tables.candidates, name, arguments);
  ScriptReplay<> replay{*node.methods[call.method].graph, tables.tree, is_mutable};
  return {pool_of<Tensor>(replay.run({call.inputs.begin(), call.inputs.end()})),
          tables.candidates[call.method].output_layout};
}

}  // namespace detail

WICK_LAZY_DECL Program lower(const ScriptModule& module, const CompileOptions& options) {
  if (node_of(module).methods.empty()) detail::raise(detail::no_method_cause);
  detail::ScriptBuilder<> builder{options, detail::optimize};
  builder.add_module(module);
  return builder.finish();
}

}  // namespace wick
