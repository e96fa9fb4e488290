// A primitive with its operands and attributes, as a handler is given it, and as constant evaluation keeps it until a
// tracer meets it.
#pragma once

#include <wick/core/pool.hpp>
#include <wick/tensor/tensor_class.hpp>

namespace wick::detail {

/// The value of an attribute.
struct Word {
  i64 bits = 0;
  const Symbol* symbol = nullptr;
  bool is_symbolic = false;

  constexpr Word() = default;
  constexpr Word(std::integral auto integer) : bits{static_cast<i64>(integer)} {}
  constexpr Word(Integer integer) : bits{integer.number} {}
  constexpr Word(Flag flag) : bits{flag.is_set} {}
  constexpr Word(const double& real) : bits{std::bit_cast<i64>(real)} {}
  template <class Enum>
    requires std::is_enum_v<Enum>
  constexpr Word(Enum choice) : bits{static_cast<i64>(choice)} {}
  constexpr Word(const Size& size) : bits{word_of(size)}, symbol{&symbol_of(size)}, is_symbolic{size.is_symbolic()} {}
};

/// A primitive operator with its operands. It borrows everything.
struct PrimitiveCall {
  Primitive op{};
  Location where{};
  const Tensor* const* inputs = nullptr;
  int input_count = 0;
  const Word* attributes = nullptr;
  int attribute_count = 0;     ///< At most one more than `max_attributes`, so that the shape rule can refuse it.
  std::string_view subject{};  ///< What a check is about, or the pattern of a logged line.

  constexpr const Operator& description() const { return describe(op); }
  constexpr Origin origin() const { return {name_of(op), where}; }
};

/// Runs the shape rule of a call. The cause of a refusal goes to `error`.
constexpr bool infer(const PrimitiveCall& call, Type* results, Text& error, SizeAlgebra* algebra = nullptr) {
  constexpr int usual = 4;
  const Type* few[usual]{};
  Pool<const Type*> many;
  if (call.input_count > usual) many.resize(call.input_count);
  const Type** types = call.input_count > usual ? many.begin() : few;
  for (int i = 0; i < call.input_count; ++i) types[i] = &content_of(*call.inputs[i]).type;
  i64 words[max_attributes + 1]{};
  for (int i = 0; i < call.attribute_count; ++i) words[i] = call.attributes[i].bits;
  return infer(call.description(), {types, call.input_count, words, call.attribute_count, results, &error, algebra});
}

/// A search for the tracer, by control flow that starts from constants. The tracer answers when it meets one of them.
struct Probe final : Shared {
  Handler* tracer = nullptr;
  bool is_running = true;
  constexpr ~Probe() override {}  // NOLINT(modernize-use-equals-default)
};

/// A call that has no symbolic operand, made in constant evaluation. There is no current tracer there to hand it to,
/// so it waits until a tracer meets one of its results.
struct Deferred final : Shared {
  Primitive op{};
  Location where;
  Pool<Tensor> inputs;
  Pool<Word> attributes;

  Text error;  ///< Reported when it is met, since only then is the module path known.
  Origin error_origin;

  Pool<Ref<Probe>> probes;  ///< Those that it depends on.
  Handler* replayed_by = nullptr;
  int first_value = -1;

  // Constant evaluation allows 512 nested calls, so a long chain is taken apart in a loop.
  constexpr ~Deferred() override {
    while (!inputs.empty()) {
      Ref<Shared> cell;
      if (const Content& last = content_of(inputs.back()); last.kind == Content::Kind::deferred) cell = last.cell;
      inputs.back() = Tensor{};
      inputs.pop();
      if (!cell || !cell->is_unique()) continue;
      Pool<Tensor>& theirs = static_cast<Deferred&>(*cell).inputs;
      for (; !theirs.empty(); theirs.pop()) {
        inputs.push(theirs.back());
        theirs.back() = Tensor{};
      }
    }
  }
};

constexpr Deferred& deferred_of(const Content& content) { return static_cast<Deferred&>(*content.cell); }

constexpr void defer(const PrimitiveCall& call, Tensor* results) {
  if (Text error; call.op == Op::full) {
    Content filled{.kind = Content::Kind::filled, .fill = call.attributes[1].bits};
    if (infer(call, &filled.type, error)) {
      results[0] = Tensor{filled};
      return;
    }
  }
  auto* deferred = new Deferred;
  const Ref<Shared> cell{deferred};
  deferred->op = call.op;
  deferred->where = call.where;
  for (int i = 0; i < call.input_count; ++i) {
    deferred->inputs.push(*call.inputs[i]);
    if (content_of(*call.inputs[i]).kind != Content::Kind::deferred) continue;
    for (const Ref<Probe>& probe : deferred_of(content_of(*call.inputs[i])).probes)
      if (ranges::none_of(deferred->probes, [&](const Ref<Probe>& known) { return known.get() == probe.get(); }))
        deferred->probes.push(probe);
  }
  for (int i = 0; i < call.attribute_count; ++i) deferred->attributes.push(call.attributes[i].bits);
  Type types[max_outputs]{};
  const bool accepted = infer(call, types, deferred->error);
  deferred->error_origin = call.origin();
  for (int i = 0; i < call.description().outputs; ++i)
    results[i] = Tensor{{accepted ? types[i] : Type{}, cell, i, Content::Kind::deferred}};
}

}  // namespace wick::detail
