#pragma once

#include <cmath>

#include <wick/jit/capture.hpp>
#include <wick/jit/invocation.hpp>
#include <wick/jit/shadow.hpp>
#include <wick/jit/signature.hpp>
#include <wick/tensor/operators.hpp>

namespace wick::detail::jit {

/// Whether `value` is `seen` in all that C++ can tell, which for reals is not what `==` says.
inline Tensor is_same_number(const Tensor& value, const Number& seen) {
  if (seen.dtype == DType::boolean) return seen.as<bool>() ? value : logical_not(value);
  if (seen.dtype == DType::f64 && math::is_nan(seen.as<double>())) return ne(value, value);
  const Tensor constant = tensor_of(seen, seen.dtype, {});
  if (seen.dtype == DType::i64 || seen.as<double>() != 0) return eq(value, constant);
  return logical_and(eq(value, constant), eq(reciprocal(value), reciprocal(constant)));
}

WICK_DECL Capture::Capture(Tracer& tracer, const Call& call) : tracer_{tracer}, call_{call} { tracer.reader = this; }

WICK_DECL Capture::~Capture() { tracer_.reader = nullptr; }

WICK_DECL Shadow& Capture::shadow() {
  if (!shadow_)
    shadow_ = std::make_unique<Shadow>(tracer_.ir(), module_.emplace(call_.invocation.tree()), call_.inputs);
  return *shadow_;
}

WICK_DECL std::vector<std::string> Capture::guards() const {
  return call_.signature.descriptions(findings_.descriptions);
}

WICK_DECL void Capture::add_guard(std::string description, std::function<bool()> holds) {
  findings_.descriptions.push_back(description);
  findings_.guards.push_back({std::move(description), std::move(holds)});
}

WICK_DECL void Capture::defer(std::span<const Tensor> values, std::function<void(std::span<const Tensor>)> effect,
                              Location where) {
  if (tracer_.recorder.current() != Region::root) force_break("an effect is deferred inside a branch or a loop", where);
  for (const Tensor& value : values) findings_.effect_values.push(tracer_.lift(value));
  findings_.effects.push_back({std::move(effect), static_cast<int>(values.size()), tracer_.ir().nodes.size()});
}

WICK_DECL void Capture::force_break(std::string_view reason, Location where) { raise_at({"", where}, reason); }

WICK_DECL void Capture::note_error(std::string_view message) {
  if (findings_.first_error.empty()) findings_.first_error = message;
}

WICK_DECL bool Capture::catch_up() {
  try {
    return shadow().run_through(tracer_.ir().regions[Region::root].last);
  } catch (const std::exception& error) {
    note_error(error.what());
    return false;
  }
}

WICK_DECL Tensor Capture::peek(const Tensor& tensor, Location where) {
  if (tracer_.recorder.current() != Region::root)
    force_break("C++ reads a value inside cond, while_loop or scan", where);
  const Value value = tracer_.value_of(tensor, {"", where});
  // Had `catch_up` failed for another cause, that would be the first error.
  if (value == Value::none || !catch_up()) force_break("C++ reads a value after a host or native call", where);
  return shadow().value(value);
}

WICK_DECL Read Capture::answer(const Tensor& element, Location where) {
  const Ir& ir = tracer_.ir();
  while (hashed_nodes_ < ir.nodes.size()) fingerprint_.add(ir, static_cast<Node>(hashed_nodes_++));
  fingerprint_.add(content_of(element).id);
  const Span<const Read> forecast = call_.options.forecast;
  const std::size_t index = findings_.reads.size();
  if (index < forecast.size() && forecast[index].fingerprint == fingerprint_.value() &&
      tracer_.recorder.current() == Region::root)
    return forecast[index];
  const Tensor real = peek(element, where);
  return {.answer = Number::read(real.view().data(), real.dtype()), .fingerprint = fingerprint_.value()};
}

WICK_DECL Number Capture::guard(const Tensor& tensor, DType as, const char* what, Location where) {
  const Tensor value = tracer_.lift(tensor);
  where = tracer_.ir().users_line(tracer_.line_of(content_of(value).id, where), tracer_.frame());
  findings_.is_runaway = std::ssize(findings_.reads) >= call_.read_limit;
  if (findings_.is_runaway)
    force_break(Text{}.write("C++ reads more than ", call_.read_limit, " values in one call").view(), where);
  Tensor element = value;
  if (element.dim() != 0) element = bind(Op::reshape, where, {element});
  // Only what is left after the conversion matters: any number but 0 is the same `true`.
  element = cast(element, as, where);
  Read read = answer(element, where);
  const Number seen = read.answer;
  tracer_.check(is_same_number(element, seen), Op::check, {}, "jit guard", where);
  read.guard = tracer_.ir().regions[Region::root].last;
  findings_.reads.push_back(read);
  Text text;
  write_error(text, {}, "", Text{}.write(what, " is ", seen).view(), where);
  findings_.descriptions.emplace_back(text.view());
  return seen;
}

WICK_DECL Number Capture::read(const Tensor& tensor, DType as, Location where) {
  if (tensor.numel() != 1 || is_storage_only(tensor.dtype()))
    reject(tensor, {"item", where}, "needs one element of a type that C++ has, not ", content_of(tensor).type);
  return guard(tensor, as, "a tensor's element", where);
}

WICK_DECL Number Capture::read(const Symbol& scalar, DType as, Location where) {
  return guard(tensor_of(scalar, tracer_.ir().type(static_cast<Value>(scalar.value)).dtype), as, "a scalar", where);
}

WICK_DECL i64 Capture::read(const Size& size, Location where) {
  if (const auto known = known_sizes_.find(word_of(size)); known != known_sizes_.end()) return known->second;
  const i64 number = guard(tensor_of(symbol_of(size), DType::i64), DType::i64, "a size", where).bits;
  return known_sizes_[word_of(size)] = number;
}

WICK_DECL bool Capture::compare(const Size& a, const Size& b, bool is_equality) {
  const std::tuple key{word_of(a), word_of(b), is_equality};
  if (const auto known = known_comparisons_.find(key); known != known_comparisons_.end()) return known->second;
  const Scalar holds = is_equality ? Scalar{a} == Scalar{b} : Scalar{a} < Scalar{b};
  const Number seen = guard(tensor_of(holds, DType::boolean, {}), DType::boolean, "a comparison of sizes", {});
  return known_comparisons_[key] = seen.as<bool>();
}

}  // namespace wick::detail::jit
