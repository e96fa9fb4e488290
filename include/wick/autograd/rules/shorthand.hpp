// What the rules of several families share.
#pragma once

#include <wick/autograd/rule.hpp>

namespace wick::detail {

/// Applies `op` with the attributes of `call`, as an operator and its transpose often have the same.
WICK_LAZY Tensor bind_alike(Primitive op, const Backward& call, const Inputs& inputs, const Sizes& list = {}) {
  return bind(op, {}, inputs, call.attributes, list);
}

/// `scatter_add` onto zeros like `x`.
WICK_LAZY Tensor scatter_onto_zeros(const Tensor& x, i64 dim, const Tensor& index, const Tensor& source) {
  const Tensor zeros = zero_gradient(x);
  const Donation donation{zeros};
  return bind(Op::scatter_add, {}, {zeros, index, source}, {dim});
}

/// The head of a primitive's rule, which is called `backward_NAME`. A primitive without one does not compile.
#define WICK_GRADIENT(name) WICK_LAZY void backward_##name([[maybe_unused]] const Backward& call)

/// For a primitive without floating operands or results, or one whose gradient is an error.
#define WICK_NO_GRADIENT(name) \
  WICK_GRADIENT(name) { call.refuse(); }

/// For a primitive that is constant almost everywhere.
#define WICK_ZERO_GRADIENT(name) \
  WICK_GRADIENT(name) {}

/// The rule of a function of one operand: an expression in the gradient `g`, the operand `x` and the result `y`.
#define WICK_UNARY_GRADIENT(name, ...)                \
  WICK_GRADIENT(name) {                               \
    const Tensor g = call.gradient();                 \
    [[maybe_unused]] const Tensor& x = call.input();  \
    [[maybe_unused]] const Tensor& y = call.result(); \
    call.give(0, __VA_ARGS__);                        \
  }

/// The same for two operands, `a` and `b`. Each has its expression, which is evaluated only if it is needed.
#define WICK_BINARY_GRADIENT(name, of_a, of_b)        \
  WICK_GRADIENT(name) {                               \
    const Tensor g = call.gradient();                 \
    [[maybe_unused]] const Tensor& a = call.input(0); \
    [[maybe_unused]] const Tensor& b = call.input(1); \
    [[maybe_unused]] const Tensor& y = call.result(); \
    if (call.needs(0)) call.give(0, of_a);            \
    if (call.needs(1)) call.give(1, of_b);            \
  }

}  // namespace wick::detail
