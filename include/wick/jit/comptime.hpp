// `comptime`: code that runs while a graph is being traced, to look at the trace or to steer it.
#pragma once

#include <wick/graph/graph.hpp>
#include <wick/jit/capture.hpp>
#include <wick/tensor/log.hpp>

namespace wick {

/// The trace that is under way. It lasts as long as the callback that is given it.
class Comptime {
  using Where = detail::Location;

 public:
  Comptime(detail::Tracer& tracer, Where where) : tracer_{tracer}, where_{where} {}
  Comptime(const Comptime&) = delete;
  Comptime& operator=(const Comptime&) = delete;

  /// The nodes so far, without those of a branch or a loop that is still open.
  WICK_DECL std::string graph() const;
  /// A line for each guard so far. There are none outside `jit`.
  WICK_DECL std::vector<std::string> guards() const;
  /// The calls of modules that are under way, outermost first.
  WICK_DECL std::vector<Graph::Call> module_stack() const;

  /// What the tracer knows: `f32[batch, 3]`, `2 * batch`, `0.5`.
  WICK_DECL std::string describe(const Tensor& x) const;
  WICK_DECL std::string describe(const Size& size) const;
  WICK_DECL std::string describe(const Scalar& scalar) const;
  std::string describe(detail::Arithmetic auto number) const { return describe(Scalar{number}); }
  /// What `x` holds in this call of a `jit`. It adds no guard, so nothing that is traced may depend on it.
  WICK_DECL Tensor value(const Tensor& x) const;

  // These write to the standard output, at once.
  WICK_DECL void print_graph() const;
  WICK_DECL void print_guards() const;
  WICK_DECL void print_module_stack() const;
  void print(const auto& x) const { detail::StandardOutput{}(describe(x)); }

  static bool is_static(const Size& size) { return !size.is_symbolic(); }
  WICK_DECL static bool is_static(const Tensor& x);
  /// Throws an `Error` unless `is_static(x)`. Under `jit` that reaches the caller, and is no break.
  void assert_static(const auto& x, Where where = detail::here()) const {
    if (!is_static(x)) refuse("assert_static", describe(x) + " is dynamic", where);
  }
  /// Guards the size, and makes this variable a plain number. Outside `jit` a dynamic size is an error.
  static void force_static(Size& size, Where where = detail::here()) { size = size.value(where); }
  /// The same for a dimension of `x`.
  WICK_DECL static void force_static(Tensor& x, detail::Integer dim, Where where = detail::here());

  /// Makes this path of a `jit` run eagerly. In full-graph mode, and outside `jit`, it is an error. Inside an
  /// `allow_in_graph` function it does nothing.
  WICK_DECL void graph_break(std::string_view reason = "a break was asked for") const;

 private:
  [[noreturn]] WICK_DECL void refuse(const char* operation, std::string_view cause, Where where) const;

  detail::Tracer& tracer_;
  Where where_;
};

/// Calls `function(Comptime&)` if a graph is being traced at run time, and otherwise does nothing. Under `jit`
/// that is once for each compilation, unless `function` changes the graph.
template <class Function>
constexpr void comptime(Function&& function, detail::Location where = detail::here()) {
  if (std::is_constant_evaluated() || !detail::context.tracer) return;
  [&] {
    if (auto* capture = detail::jit::Capture::current(); capture && !capture->admits_comptime()) return;
    Comptime trace{static_cast<detail::Tracer&>(*detail::context.tracer), where};
    function(trace);
  }();
}

}  // namespace wick
