// Checking that graphs belong to a module, and compiling them.
#pragma once

#include <wick/compile/compile.hpp>
#include <wick/compile/program_builder.hpp>

namespace wick::detail {

WICK_DECL void check_methods(const Tree& tree, Span<const Graph> methods) {
  for (const Graph& method : methods) {
    check_traced_from(tree.type, method.module_type(), method.name());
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
  precisions_of(options).check_paths(tree.type);
  return compile_tree(tree, methods, options, optimize<>);
}

WICK_DECL Program compile_tree(const Tree& tree, Span<const Graph> methods) {
  return compile_tree(tree, methods, {}, optimize_f32);
}

}  // namespace wick::detail
