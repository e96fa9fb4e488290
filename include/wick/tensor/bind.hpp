// `bind`, through which every operator reaches its handler, and the same for arithmetic on sizes.
#pragma once

#include <array>
#include <initializer_list>
#include <vector>

#include <wick/tensor/call.hpp>
#include <wick/tensor/handler.hpp>

namespace wick::detail {

/// True for a tensor that has elements and is nobody's member. A trace leaves work on such tensors alone.
constexpr bool is_plain(const Tensor& tensor) {
  return content_of(tensor).kind == Content::Kind::real && content_of(tensor).role == Content::Role::value;
}

/// The tracer that work on `tensor` goes to, if one can be found.
constexpr Handler* tracer_of(const Tensor& tensor) {
  if (!std::is_constant_evaluated()) return context.tracer;
  return content_of(tensor).is_traced() ? &handler_of(content_of(tensor).link()) : nullptr;
}

constexpr Handler* tracer_of(const Pool<Tensor>& tensors) {
  if (!std::is_constant_evaluated()) return context.tracer;
  for (const Tensor& tensor : tensors)
    if (Handler* tracer = tracer_of(tensor)) return tracer;
  return nullptr;
}

WICK_CALLS_VIRTUAL constexpr void dispatch(const PrimitiveCall& call, Tensor* results) {
  if (!std::is_constant_evaluated()) {
    bool is_recorded = context.tracer && call.input_count == 0;
    for (int i = 0; context.tracer && i < call.input_count; ++i) is_recorded |= !is_plain(*call.inputs[i]);
    for (int i = 0; context.tracer && i < call.attribute_count; ++i) is_recorded |= call.attributes[i].is_symbolic;
    is_recorded ? context.tracer->apply(call, results) : run_eagerly(call, results);
    if (context.observer) context.observer->applied(call, results);
    return;
  }
  for (int i = 0; i < call.input_count; ++i)
    if (const Content& content = content_of(*call.inputs[i]); content.kind >= Content::Kind::symbolic)
      return content.link().handler->apply(call, results);
  for (int i = 0; i < call.attribute_count; ++i)
    if (call.attributes[i].is_symbolic) return call.attributes[i].symbol->link->handler->apply(call, results);
  defer(call, results);
}

/// The same for a primitive that has one result.
constexpr Tensor dispatch(const PrimitiveCall& call) {
  Tensor result;
  dispatch(call, &result);
  return result;
}

/// A braced list of operands, of which the optional ones that are not given are left out.
struct Inputs {
  const Tensor* list[6]{};
  int count = 0;

  template <class... Tensors>
  constexpr Inputs(const Tensors&... tensors) {
    (push(tensors), ...);
  }

 private:
  constexpr void push(const Tensor& tensor) { list[count++] = &tensor; }
  constexpr void push(const Input& input) { list[count++] = &input.tensor; }
  constexpr void push(const OptionalInput& input) {
    if (input) list[count++] = input.tensor;
  }
};

/// Applies a primitive that has `Count` results.
template <std::size_t Count>
constexpr std::array<Tensor, Count> bind_many(Primitive op, Location where, const Inputs& inputs,
                                              std::initializer_list<Word> attributes = {}) {
  std::array<Tensor, Count> results{};
  dispatch({op, where, inputs.list, inputs.count, attributes.begin(), static_cast<int>(attributes.size())},
           results.data());
  return results;
}

/// Applies a primitive that has one result.
constexpr Tensor bind(Primitive op, Location where, const Inputs& inputs, std::initializer_list<Word> attributes = {}) {
  Tensor result;
  dispatch({op, where, inputs.list, inputs.count, attributes.begin(), static_cast<int>(attributes.size())}, &result);
  return result;
}

/// The same for a primitive whose attributes end in a list.
template <class Words = std::initializer_list<Word>>
constexpr Tensor bind(Primitive op, Location where, const Inputs& inputs, const Words& attributes, const Sizes& list) {
  Word words[max_attributes + 1]{};
  int count = 0;
  for (const Word& word : attributes) words[count++] = word;
  for (const Size& size : list)
    if (count <= max_attributes) words[count++] = size;
  return dispatch({op, where, inputs.list, inputs.count, words, count});
}

/// Applies a primitive of which nothing is known until run time, and gives all its results.
WICK_LAZY std::vector<Tensor> bind_all(Primitive op, Location where, Span<const Tensor> operands,
                                       Span<const Word> attributes) {
  Pool<const Tensor*> inputs;
  for (const Tensor& operand : operands) inputs.push(&operand);
  std::vector<Tensor> results(static_cast<std::size_t>(describe(op).outputs));
  dispatch({op, where, inputs.begin(), inputs.size(), attributes.data(), static_cast<int>(attributes.size())},
           results.data());
  return results;
}

/// The graph value that computes a size or a symbolic scalar.
constexpr Tensor tensor_of(const Symbol& symbol, DType dtype) {
  return Tensor{{{dtype}, Ref<Shared>::share(symbol.link.get()), symbol.value, Content::Kind::symbolic}};
}

constexpr Symbol symbol_of(const Tensor& traced) {
  return {Ref<Link>::share(&content_of(traced).link()), content_of(traced).id};
}

WICK_CALLS_VIRTUAL constexpr Size combine(SizeOperation operation, const Size& a, const Size& b) {
  const Symbol& symbol = a.is_symbolic() ? symbol_of(a) : symbol_of(b);
  if (operation == SizeOperation::floor_divide && word_of(b) == 0) {
    reject(symbol, {}, "a size is divided by zero");
    return 1;
  }
  if (!symbol.link) return combine_plain(operation, word_of(a), word_of(b));
  if (b.is_symbolic()) handler_of(*symbol_of(b).link);
  const i64 name = handler_of(*symbol.link).algebra().combine(operation, word_of(a), word_of(b));
  if (name >= lowest_plain_size) return name;
  if (name == word_of(a) || name == word_of(b)) return name == word_of(a) ? a : b;
  return {name, handler_of(*symbol.link).compute_size(operation, a, b)};
}

}  // namespace wick::detail
