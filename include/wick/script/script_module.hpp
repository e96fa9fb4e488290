// ScriptModule: a module tree as data, with its weights and the graphs of its methods.
#pragma once

#include <string>
#include <vector>

#include <wick/eager/eager.hpp>
#include <wick/graph/graph.hpp>
#include <wick/module/visit.hpp>
#include <wick/runtime/program.hpp>

namespace wick {

struct CompileOptions {
  bool optimize = true;  ///< Whether to run the standard passes.
};

class ScriptModule;

/// The program of a scripted module. It shares the weights, and does not change when the module later does.
WICK_DECL Program lower(const ScriptModule& module, const CompileOptions& options = {});

/// What `script` makes of a module. It shares the module's weights and outlives it.
class ScriptModule {
 public:
  /// Refuses a graph that was traced from a module of another concrete type, naming the member that differs.
  WICK_DECL ScriptModule(const detail::Tree& tree, std::vector<Graph> methods);

  const ConcreteType& type() const { return type_; }
  /// In the order in which they were asked for.
  WICK_DECL std::vector<std::string> method_names() const;
  /// It is an error, which lists the names, if there is no such method.
  WICK_DECL const Graph& graph(std::string_view method = "forward") const;

 private:
  friend Program lower(const ScriptModule& module, const CompileOptions& options);

  ConcreteType type_;
  detail::Pool<detail::Ref<detail::Storage>> elements_;  ///< For each member. Null unless it is a loaded slot.
  std::vector<Graph> methods_;
};

}  // namespace wick

#if WICK_HEADER_ONLY
#include <wick/script/script_module.ipp>
#endif
