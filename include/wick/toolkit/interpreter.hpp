// Interpreter: runs a graph node by node, in steps that a derived class can watch or replace.
#pragma once

#include <wick/script/script.hpp>

namespace wick {

/// Runs one method of a scripted module, of which it keeps a copy: states carry over from run to run in `module()`.
///
/// Every node that runs goes through `run_node`, which calls the step that is named after the node's kind. A step takes
/// the node's operands and gives its results. The nodes of a region go through the same steps, each time that it runs.
class Interpreter {
 public:
  using Tensors = std::vector<Tensor>;

  /// Of an interface, it takes what is behind.
  WICK_DECL explicit Interpreter(const ScriptModule& module, std::string_view method = "forward");
  /// Binds a graph to the members of a module of the concrete type that it was traced from.
  template <class M>
  Interpreter(const M& module, const Graph& graph) : Interpreter{script(module, graph), graph.name()} {}

  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  virtual ~Interpreter() = default;

  const Graph& graph() const { return graph_; }
  const ScriptModule& module() const { return module_; }
  /// Sets a member of `module()`, as `ScriptModule::set` does.
  template <class T>
  void set(std::string_view path, const T& value) {
    module_.set(path, value);
  }

  /// Takes and gives what the method does, nested values and defaults included.
  template <class R = Tensor, class... Arguments>
  R run(const Arguments&... arguments) {
    detail::RunArguments given;
    (given.add(arguments), ...);
    return detail::read_results<R>(run_nested(given));
  }
  /// Takes a tensor for each of `graph().inputs()`, and gives one for each of `graph().outputs()`.
  WICK_LAZY_DECL Tensors run_flat(const Tensors& inputs);

 protected:
  WICK_DECL virtual Tensors run_node(Node node, const Tensors& operands);

  /// Its one operand is what the graph or the region was given.
  virtual Tensors placeholder(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors get_attr(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors set_attr(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors constant(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors call_function(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors call_method(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors call_module(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors cond(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors loop(Node node, const Tensors& operands) { return evaluate(node, operands); }
  virtual Tensors scan(Node node, const Tensors& operands) { return evaluate(node, operands); }
  /// Its results are those of the graph or the region.
  virtual Tensors output(Node node, const Tensors& operands) { return evaluate(node, operands); }

  /// For a step that does its own control flow: runs a region of the node whose step this is.
  WICK_DECL Tensors run_region(Region region, const Tensors& inputs = {});

 private:
  class Engine;
  WICK_LAZY class Run;

  WICK_LAZY_DECL detail::Leaves run_nested(const detail::RunArguments& arguments);
  WICK_DECL Tensors evaluate(Node node, const Tensors& operands);

  ScriptModule module_;
  Graph graph_;
  Engine* engine_ = nullptr;  ///< Of the innermost run that is under way.
};

}  // namespace wick
