#pragma once

#include <wick/script/folding.hpp>
#include <wick/script/script_module.hpp>

namespace wick {
namespace detail {

inline void check_traced_from(const ConcreteType& module, const Graph& graph) {
  const ConcreteType& traced = graph.module_type();
  const int member = traced.first_difference(module);
  if (member < 0) return;
  const Text path = module.path(member);
  const Text then = traced.describe(member);
  const Text now = module.describe(member);
  Text message;
  message << path << (path.empty() ? "" : ": ") << "the graph of " << graph.name() << " was traced with ";
  if (then.view() == now.view()) message << "another value here";
  else message << then << ", but the module has " << now;
  raise(message, "; trace this module with wick::trace, or make a number that changes a wick::Attribute");
}

}  // namespace detail

WICK_DECL ScriptModule::ScriptModule(const detail::Tree& tree, std::vector<Graph> methods)
    : type_{tree.type}, elements_{tree.sites.size()}, methods_{std::move(methods)} {
  for (const Graph& method : methods_) {
    detail::check_traced_from(type_, method);
    if (&graph(method.name()) != &method) detail::raise("the method ", method.name(), " is asked for twice");
  }
  for (int member = 0; member < tree.sites.size(); ++member) {
    const MemberKind kind = type_.members[member].kind;
    if (!detail::has_slot(kind)) continue;
    const detail::TensorMember& slot = *tree.sites[member].slot;
    if (detail::content_of(slot).is_traced()) detail::raise("a module cannot be compiled while it is being traced");
    const bool starts_afresh = kind == MemberKind::state || kind == MemberKind::attribute;
    const detail::Content value = starts_afresh ? detail::content_of(start_value_of(slot)) : detail::content_of(slot);
    if (value.kind == detail::Content::Kind::real)
      elements_[member] = detail::Ref<detail::Storage>::share(&value.storage());
  }
}

WICK_DECL std::vector<std::string> ScriptModule::method_names() const {
  std::vector<std::string> names;
  names.reserve(methods_.size());
  for (const Graph& method : methods_) names.emplace_back(method.name());
  return names;
}

WICK_DECL const Graph& ScriptModule::graph(std::string_view method) const {
  detail::Text names;
  for (const Graph& candidate : methods_) {
    if (candidate.name() == method) return candidate;
    names << (names.empty() ? "" : ", ") << candidate.name();
  }
  detail::raise("there is no method '", method, "'; the methods are: ", names);
}

WICK_DECL Program lower(const ScriptModule& module, const CompileOptions& options) {
  detail::Pool<detail::SlotUsage> usage = detail::slot_usage(module.type_, module.methods_);
  for (int member = 0; member < usage.size(); ++member)
    if (usage[member].is_used && !module.elements_[member])
      detail::raise(module.type_.path(member), ": ", detail::unloaded_cause);
  std::vector<Graph> methods = module.methods_;
  if (options.optimize) {
    detail::Folding folding{module.elements_, usage};
    for (Graph& method : methods) run_standard_passes(method, folding.context());
    // A weight that was folded away is not kept, but a slot that was live stays so.
    const detail::Pool<detail::SlotUsage> remaining = detail::slot_usage(module.type_, methods);
    for (int member = 0; member < usage.size(); ++member)
      usage[member].is_used = usage[member].is_live || remaining[member].is_used;
  }
  const auto tables = detail::lower_methods(module.type_, module.elements_, usage, methods);
  return detail::value_or_raise(detail::link(tables->image(), detail::Ref<detail::Shared>::share(tables.get())));
}

}  // namespace wick
