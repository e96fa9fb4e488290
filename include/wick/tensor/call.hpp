// A primitive with its operands and attributes, as a handler is given it.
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

}  // namespace wick::detail
