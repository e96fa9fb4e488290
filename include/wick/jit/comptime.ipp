#pragma once

#include <wick/jit/comptime.hpp>
#include <wick/tensor/functions/shape.hpp>

namespace wick {

WICK_DECL std::string Comptime::graph() const {
  // The printer needs an end, which the text then loses again.
  detail::Ir ir = tracer_.ir();
  ir.link(ir.create({.kind = NodeKind::output}), Region::root);
  const std::string text = detail::print_graph(ir);
  return text.substr(0, text.rfind("  return"));
}

WICK_DECL std::vector<std::string> Comptime::guards() const {
  const detail::jit::Capture* capture = detail::jit::Capture::current();
  return capture ? capture->guards() : std::vector<std::string>{};
}

WICK_DECL std::vector<Graph::Call> Comptime::module_stack() const {
  return detail::module_stack(tracer_.ir(), tracer_.frame());
}

WICK_DECL std::string Comptime::describe(const Tensor& x) const {
  if (!x.defined()) return "undefined";
  detail::Text text;
  detail::Rule{.error = &(text << x.dtype()), .algebra = &tracer_.algebra()}.fail(detail::raw_shape(x));
  return std::string{text.view()};
}

WICK_DECL std::string Comptime::describe(const Size& size) const {
  detail::Text text;
  detail::Rule{.error = &text, .algebra = &tracer_.algebra()}.fail(detail::ShownSize{detail::word_of(size)});
  return std::string{text.view()};
}

WICK_DECL std::string Comptime::describe(const Scalar& scalar) const {
  detail::Text text;
  if (scalar.is_symbolic()) text << "a symbolic " << scalar.dtype();
  else text << detail::number_of(scalar);
  return std::string{text.view()};
}

WICK_DECL Tensor Comptime::value(const Tensor& x) const {
  if (detail::is_plain(x)) return x;
  detail::jit::Capture* capture = detail::jit::Capture::current();
  if (!capture)
    refuse("comptime", "only wick::jit knows values while it traces; show this one with wick::print", where_);
  return capture->peek(x, where_);
}

WICK_DECL void Comptime::print_graph() const {
  const std::string text = graph();
  detail::StandardOutput{}(std::string_view{text}.substr(0, text.size() - 1));
}

WICK_DECL void Comptime::print_guards() const {
  for (const std::string& guard : guards()) detail::StandardOutput{}(guard);
}

WICK_DECL void Comptime::print_module_stack() const {
  for (const auto& [path, class_name, method] : module_stack())
    detail::StandardOutput{}(
        detail::Text{}.write(path.c_str(), path.empty() ? "" : ": ", class_name, '.', method).view());
}

WICK_DECL bool Comptime::is_static(const Tensor& x) {
  return detail::ranges::all_of(detail::raw_shape(x), [](detail::i64 size) { return size >= 0; });
}

WICK_DECL void Comptime::force_static(Tensor& x, detail::Integer dim, Where where) {
  if (is_static(x.size(dim, where))) return;
  detail::Sizes sizes = x.sizes();
  force_static(sizes[detail::wrap_dim({x, where}, dim, "force_static")], where);
  x = reshape({x, where}, sizes);
}

WICK_DECL void Comptime::graph_break(std::string_view reason) const {
  if (tracer_.recorder.allowed_calls == 0) detail::raise_at({"comptime", where_}, reason);
}

WICK_DECL void Comptime::refuse(const char* operation, std::string_view cause, Where where) const {
  const detail::Ir& ir = tracer_.ir();
  detail::Text message;
  write_error(message, ir.module.path(ir.frames[tracer_.frame()].member).view(), operation, cause, where);
  throw detail::jit::Refusal{std::string{message.view()}};
}

}  // namespace wick
