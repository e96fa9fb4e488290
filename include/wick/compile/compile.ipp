// Checking that graphs belong to a module, and compiling them.
#pragma once

#include <wick/compile/compile.hpp>
#include <wick/compile/program_builder.hpp>

namespace wick::detail {

inline void check_traced_from(const ConcreteType& module, const Graph& graph) {
  const ConcreteType& traced = graph.module_type();
  const int member = traced.first_difference(module);
  if (member < 0) {
    if (const Text path = first_ignored_difference(module, traced, false); !path.empty())
      raise(path,
            ": this ignored member differs from that of the module that was traced, and the graph holds the old "
            "value: trace this module, or make it a wick::State, wick::Buffer or wick::Attribute");
    return;
  }
  const Text path = module.path(member);
  const Text then = traced.describe(member);
  const Text now = module.describe(member);
  Text message;
  message << path << (path.empty() ? "" : ": ") << "the graph of " << graph.name() << " was traced with ";
  if (then.view() == now.view() && module.members[member].kind == MemberKind::module &&
      traced.members[member].bits != module.members[member].bits)
    raise(message, "a scripted child that has other code; trace this module with wick::trace");
  if (then.view() == now.view()) message << "another value here";
  else message << then << ", but the module has " << now;
  raise(message, "; trace this module with wick::trace, or make a number that changes a wick::Attribute");
}

WICK_DECL void check_methods(const Tree& tree, Span<const Graph> methods) {
  for (const Graph& method : methods) {
    check_traced_from(tree.type, method);
    for (const Graph* earlier = methods.data(); earlier != &method; ++earlier)
      if (earlier->name() == method.name()) raise("the method ", method.name(), " is asked for twice");
  }
  for (const Tree::Site& site : tree.sites)
    if (site.slot && content_of(*site.slot).is_traced()) raise("a module cannot be compiled while it is being traced");
}

inline Program compile_tree(const Tree& tree, Span<const Graph> methods, const CompileOptions& options,
                            PassPipeline pipeline) {
  check_methods(tree, methods);
  Pool<NamedGraph> named;
  for (const Graph& method : methods) named.push({method.name(), &method});
  ProgramBuilder builder{options, pipeline};
  builder.add_unit(tree, named);
  return builder.finish();
}

WICK_DECL Program compile_tree(const Tree& tree, Span<const Graph> methods, const CompileOptions& options) {
  return compile_tree(tree, methods, options, optimize);
}

WICK_DECL Program compile_tree(const Tree& tree, Span<const Graph> methods) {
  return compile_tree(tree, methods, {}, optimize_f32);
}

}  // namespace wick::detail
