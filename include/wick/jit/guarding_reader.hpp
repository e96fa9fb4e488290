// Answering C++ when it reads a symbolic value under `jit`: with the real value, and a guard in the graph.
#pragma once

#include <wick/core/name_map.hpp>
#include <wick/graph/fingerprint.hpp>
#include <wick/jit/capture.hpp>
#include <wick/jit/input_signature.hpp>
#include <wick/jit/invocation.hpp>
#include <wick/jit/shadow.hpp>
#include <wick/tensor/operators.hpp>

namespace wick::detail::jit {

/// Whether `value` is `seen` in all that C++ can tell, which for reals is not what `==` says.
WICK_LAZY Tensor is_same_number(const Tensor& value, const Number& seen) {
  if (seen.dtype == DType::boolean) return seen.as<bool>() ? value : logical_not(value);
  if (seen.dtype == DType::f64 && math::is_nan(seen.as<double>())) return ne(value, value);
  const Tensor constant = tensor_of(seen, seen.dtype, {});
  if (seen.dtype == DType::i64 || seen.as<double>() != 0) return eq(value, constant);
  return logical_and(eq(value, constant), eq(reciprocal(value), reciprocal(constant)));
}

/// One trace of a call. The last three fields tell it from another of the same call.
struct TraceRequest {
  Invocation& invocation;
  const Observation<>& seen;
  const InputSignature<>& signature;
  int read_limit;
  bool is_recheck = false;      ///< It is only to be compared: the call's result comes from elsewhere.
  bool skips_comptime = false;  ///< It is expected to give a graph that is compiled already.
  /// The reads of a program that has just run on this call's values, and whose guards held. They answer C++ for as long
  /// as the trace is the same as that program's, so that no tensor is computed twice.
  Span<const Read> forecast{};
};

WICK_LAZY class GuardingReader final : public Capture<> {
 public:
  std::string first_error;

  /// The placeholders of the trace stand for the call's inputs.
  GuardingReader(GraphTracer& traced, Findings& found, const TraceRequest& request)
      : Capture{traced, found}, request_{request} {}

  bool admits_comptime() override { return !(findings.has_skipped_comptime = request_.skips_comptime); }
  std::vector<std::string> guards() const override { return request_.signature.descriptions(findings.descriptions); }

  Tensor peek(const Tensor& tensor, Location where) override {
    if (tracer.recorder.current() != Region::root)
      force_break("C++ reads a value inside cond, while_loop or scan", where);
    const Value value = tracer.value_of(tensor, {"", where});
    // Had `catch_up` failed for another cause, that would be the first error.
    if (value == Value::none || !catch_up()) force_break("C++ reads a value after a host or native call", where);
    return shadow().value(value);
  }

  Number read(const Tensor& tensor, DType as, Location where) override {
    if (tensor.numel() != 1 || is_storage_only(tensor.dtype()))
      reject(tensor, {"item", where}, "needs one element of a type that C++ has, not ", content_of(tensor).type);
    return guard(tensor, as, "a tensor's element", where);
  }

  Number read(const Symbol& scalar, DType as, Location where) override {
    return guard(tensor_of(scalar, tracer.ir().type(static_cast<Value>(scalar.value)).dtype), as, "a scalar", where);
  }

  i64 read(const Size& size, Location where) override {
    std::optional<i64>& known = answers_[Text{}.write(word_of(size)).view()];
    if (!known) known = guard(tensor_of(symbol_of(size), DType::i64), DType::i64, "a size", where).bits;
    return *known;
  }

  bool compare(const Size& a, const Size& b, bool is_equality) override {
    std::optional<i64>& known = answers_[Text{}.write(word_of(a), is_equality ? '=' : '<', word_of(b)).view()];
    if (known) return *known != 0;
    const Scalar holds = is_equality ? Scalar{a} == Scalar{b} : Scalar{a} < Scalar{b};
    return known.emplace(
               guard(tensor_of(holds, DType::boolean, {}), DType::boolean, "a comparison of sizes", {}).bits) != 0;
  }

  void note_error(std::string_view message) override {
    if (first_error.empty()) first_error = message;
  }

  /// Has every node so far computed, so that `shadow` can stand in for a program. False if that is not possible.
  bool catch_up() {
    try {
      return shadow().run_through(tracer.ir().regions[Region::root].last);
    } catch (const std::exception& error) {
      note_error(error.what());
      return false;
    }
  }

  Shadow<>& shadow() {
    if (!shadow_) shadow_.emplace(tracer.ir(), module_ = request_.invocation.tree(), request_.seen.inputs);
    return *shadow_;
  }

 private:
  Number guard(const Tensor& tensor, DType as, const char* what, Location where) {
    Tensor element = tracer.lift(tensor);
    where = tracer.ir().users_line(tracer.line_of(content_of(element).id, where), tracer.frame());
    findings.is_runaway = std::ssize(findings.reads) >= request_.read_limit;
    if (findings.is_runaway)
      force_break(Text{}.write("C++ reads more than ", request_.read_limit, " values in one call").view(), where);
    if (element.dim() != 0) element = bind(Op::reshape, where, {element});
    // Only what is left after the conversion matters: any number but 0 is the same `true`.
    element = cast(element, as, where);
    Read read = answer(element, where);
    tracer.check(is_same_number(element, read.answer), Op::check, {}, "jit guard", where);
    read.guard = tracer.ir().regions[Region::root].last;
    findings.descriptions.push_back(error_text({}, {}, Text{}.write(what, " is ", read.answer).view(), where));
    return findings.reads.push_back(read).answer;
  }

  Read answer(const Tensor& element, Location where) {
    const Ir& ir = tracer.ir();
    while (hashed_nodes_ < ir.nodes.size()) fingerprint_.add(ir, static_cast<Node>(hashed_nodes_++));
    fingerprint_.add(content_of(element).id);
    const std::size_t index = findings.reads.size();
    if (index < request_.forecast.size() && request_.forecast[index].fingerprint == fingerprint_.value() &&
        tracer.recorder.current() == Region::root)
      return request_.forecast[index];
    const Tensor real = peek(element, where);
    return {.answer = Number::read(real.view().data(), real.dtype()), .fingerprint = fingerprint_.value()};
  }

  /// A larger constant is not hashed on every call: if it is a new one, the forecast is given up.
  static constexpr std::size_t most_hashed_bytes = 4096;

  const TraceRequest& request_;
  Tree module_;  ///< The user's own. Like the shadow, it is made only if a value is needed.
  std::optional<Shadow<>> shadow_;
  Fingerprint fingerprint_{most_hashed_bytes};
  int hashed_nodes_ = 0;
  NameMap<std::optional<i64>> answers_;  ///< To questions about sizes, each of which is guarded once.
};

}  // namespace wick::detail::jit
