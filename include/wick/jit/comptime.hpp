// `comptime`: code that runs while a graph is being traced, to look at the trace or to steer it.
#pragma once

#include <wick/graph/graph.hpp>
#include <wick/jit/capture.hpp>
#include <wick/tensor/functions/shape.hpp>
#include <wick/tensor/log.hpp>

namespace wick {

/// The trace that is under way. It lasts as long as the callback that is given it.
class Comptime {
  using Where = detail::Location;

 public:
  Comptime(detail::GraphTracer& tracer, Where where) : tracer_{tracer}, where_{where} {}
  Comptime(const Comptime&) = delete;
  Comptime& operator=(const Comptime&) = delete;

  /// The nodes so far, without those of a branch or a loop that is still open.
  WICK_LAZY std::string graph() const {
    // The printer needs an end, which the text then loses again.
    detail::Ir ir = tracer_.ir();
    ir.link(ir.create({.kind = NodeKind::output}), Region::root);
    const std::string text = detail::print_graph(ir);
    return text.substr(0, text.rfind("  return"));
  }
  /// A line for each guard so far. There are none outside `jit`.
  WICK_LAZY std::vector<std::string> guards() const {
    const detail::jit::Capture<>* capture = detail::jit::Capture<>::current();
    return capture ? capture->guards() : std::vector<std::string>{};
  }
  /// The calls of modules that are under way, outermost first.
  WICK_LAZY std::vector<Graph::Call> module_stack() const {
    return detail::module_stack<Graph::Call>(tracer_.ir(), tracer_.frame());
  }

  /// What the tracer knows: `f32[batch, 3]`, `2 * batch`, `0.5`.
  WICK_LAZY std::string describe(const Tensor& x) const {
    return x.defined() ? with_size_names(x.dtype(), detail::raw_shape(x)) : "undefined";
  }
  WICK_LAZY std::string describe(const Size& size) const { return with_size_names(detail::ShownSize{word_of(size)}); }
  WICK_LAZY std::string describe(const Scalar& scalar) const {
    if (scalar.is_symbolic()) return std::string{"a symbolic "} + detail::name_of(scalar.dtype());
    return std::string{detail::Text{}.write(number_of(scalar)).view()};
  }
  std::string describe(detail::Arithmetic auto number) const { return describe(Scalar{number}); }
  /// What `x` holds in this call of a `jit`. It adds no guard, so nothing that is traced may depend on it.
  WICK_LAZY Tensor value(const Tensor& x) const {
    if (detail::is_plain(x)) return x;
    detail::jit::Capture<>* capture = detail::jit::Capture<>::current();
    if (!capture)
      refuse("comptime", "only wick::jit knows values while it traces; show this one with wick::print", where_);
    return capture->peek(x, where_);
  }

  // These write to the standard output, at once.
  WICK_LAZY void print_graph() const {
    const std::string text = graph();
    detail::StandardOutput{}(std::string_view{text}.substr(0, text.size() - 1));
  }
  WICK_LAZY void print_guards() const {
    for (const std::string& guard : guards()) detail::StandardOutput{}(guard);
  }
  WICK_LAZY void print_module_stack() const {
    for (const auto& [path, class_name, method] : module_stack())
      detail::StandardOutput{}(
          detail::Text{}.write(path.c_str(), path.empty() ? "" : ": ", class_name, '.', method).view());
  }
  void print(const auto& x) const { detail::StandardOutput{}(describe(x)); }

  static bool is_static(const Size& size) { return !size.is_symbolic(); }
  WICK_LAZY static bool is_static(const Tensor& x) {
    return detail::ranges::all_of(detail::raw_shape(x), [](detail::i64 size) { return size >= 0; });
  }
  /// Throws an `Error` unless `is_static(x)`. Under `jit` that reaches the caller, and is no break.
  void assert_static(const auto& x, Where where = detail::here()) const {
    if (!is_static(x)) refuse("assert_static", describe(x) + " is dynamic", where);
  }
  /// Guards the size, and makes this variable a plain number. Outside `jit` a dynamic size is an error.
  static void force_static(Size& size, Where where = detail::here()) { size = size.value(where); }
  /// The same for a dimension of `x`.
  WICK_LAZY static void force_static(Tensor& x, detail::Integer dim, Where where = detail::here()) {
    if (is_static(x.size(dim, where))) return;
    detail::Sizes sizes = x.sizes();
    force_static(sizes[detail::wrap_dim({x, where}, dim, "force_static")], where);
    x = reshape({x, where}, sizes);
  }

  /// Makes this path of a `jit` run eagerly. In full-graph mode, and outside `jit`, it is an error. Inside an
  /// `allow_in_graph` function it does nothing.
  WICK_LAZY void graph_break(std::string_view reason = "a break was asked for") const {
    if (!tracer_.recorder.is_in_allowed_call) detail::raise_at({"comptime", where_}, reason);
  }

 private:
  std::string with_size_names(const auto&... parts) const {
    detail::Text text;
    detail::Rule{.error = &text, .algebra = &tracer_.algebra()}.fail(parts...);
    return std::string{text.view()};
  }

  WICK_LAZY [[noreturn]] void refuse(const char* operation, std::string_view cause, Where where) const {
    const detail::Ir& ir = tracer_.ir();
    const detail::Text path = ir.module.path(ir.frames[tracer_.frame()].member);
    throw detail::jit::CallerError{detail::error_text(path.view(), operation, cause, where)};
  }

  detail::GraphTracer& tracer_;
  Where where_;
};

/// Calls `function(Comptime&)` if a graph is being traced at run time, and otherwise does nothing. Under `jit`
/// that is once for each compilation, unless `function` changes the graph.
template <class Function>
constexpr void comptime(Function&& function, detail::Location where = detail::here()) {
  if (std::is_constant_evaluated() || !detail::context.tracer) return;
  [&] {
    if (auto* capture = detail::jit::Capture<>::current(); capture && !capture->admits_comptime()) return;
    Comptime trace{*detail::current_tracer(), where};
    function(trace);
  }();
}

}  // namespace wick
