// What a gradient rule sees. A rule is written in ordinary operators, so it runs at once on real tensors, is recorded
// on symbolic ones, and can itself be differentiated.
//
//   WICK_GRADIENT(mul) {
//     if (call.needs(0)) call.give(0, call.gradient() * call.input(1));
//     if (call.needs(1)) call.give(1, call.gradient() * call.input(0));
//   }
#pragma once

#include <wick/tensor/operators.hpp>

namespace wick::detail {

/// Zeros of the type of `x`, which may have dynamic sizes.
inline Tensor zero_gradient(const Tensor& x) { return bind(Op::full, {}, {}, {x.dtype(), 0}, x.sizes()); }

/// Undoes broadcasting: sums `gradient` down to `shape`. Sizes may be dynamic, and turn out to be 1 or not.
WICK_LAZY Tensor sum_to(const Tensor& gradient, const Sizes& shape) {
  const int added = gradient.dim() - shape.size();
  if (added < 0) raise("a gradient has ", gradient.dim(), " dimensions where ", shape.size(), " are needed");
  Tensor result = gradient;
  Dims repeated;
  for (int dim = 0; dim < gradient.dim(); ++dim) {
    const Size wanted = dim < added ? Size{1} : shape[dim - added];
    if (raw_shape(gradient)[dim] == word_of(wanted)) continue;
    if (word_of(wanted) == 1) repeated.push(dim);
    if (!wanted.is_symbolic()) continue;
    // Only the running program knows whether this dimension was repeated. If it was, it may have become empty, so the
    // total is appended to have something to cut from.
    const Tensor total = sum(result, dim, true);
    const Tensor was_repeated = tensor_of(symbol_of(wanted), DType::i64) == 1;
    result = where(was_repeated, total, cat({result, total}, dim).narrow(dim, 0, wanted));
  }
  if (repeated.size() > 0) result = sum(result, repeated, true);
  bool has_shape = added == 0;
  for (int dim = 0; has_shape && dim < shape.size(); ++dim) has_shape = raw_shape(result)[dim] == word_of(shape[dim]);
  return has_shape ? result : reshape(result, shape);
}

/// One application of a primitive, as the backward pass meets it. Its rule runs only if a result has a gradient and an
/// operand needs one, so a rule for one operand need not ask. Only floating tensors have or need gradients.
struct Backward {
  Primitive op{};
  Span<const Tensor> inputs;
  Span<const Tensor> results;
  Span<const Word> attributes;          ///< As `dispatch` takes them.
  Span<const Tensor> result_gradients;  ///< Undefined where nothing depends on the result.
  Span<const char> is_needed;           ///< One flag an operand.
  Span<Tensor> input_gradients;         ///< What the rule has given. Undefined stands for zeros.

  int input_count() const { return static_cast<int>(inputs.size()); }
  const Tensor& input(int index = 0) const { return inputs[at(index)]; }
  const Tensor& result(int index = 0) const { return results[at(index)]; }

  bool has_gradient(int result_index) const { return result_gradients[at(result_index)].defined(); }
  /// The gradient of a result, of that result's type: zeros if it has none.
  Tensor gradient(int result_index = 0) const {
    return has_gradient(result_index) ? result_gradients[at(result_index)] : zero_gradient(result(result_index));
  }

  // Attributes, by their place in the operator's schema. Those of its list follow the named ones.

  int attribute_count() const { return static_cast<int>(attributes.size()); }
  i64 integer(int index) const { return size(index).value(); }
  bool flag(int index) const { return integer(index) != 0; }
  double real(int index) const { return std::bit_cast<double>(attributes[at(index)].bits); }
  /// An attribute that may be known only when the program runs.
  Size size(int index) const {
    const Word& word = attributes[at(index)];
    return word.is_symbolic ? Size{word.bits, *word.symbol} : Size{word.bits};
  }
  /// The dimensions in a set, in rising order. Note that to a reduction an empty list means all dimensions.
  Dims dims(int index) const {
    Dims listed;
    for (int dim = 0; dim < max_rank; ++dim)
      if ((integer(index) >> dim & 1) != 0) listed.push(dim);
    return listed;
  }
  Sizes list() const {
    Sizes items;
    for (int index = static_cast<int>(describe(op).attributes.size()); index < attribute_count(); ++index)
      items.push(size(index));
    return items;
  }

  /// False for an operand that was left out.
  bool needs(int operand) const { return operand < input_count() && is_needed[at(operand)] != 0; }

  /// Adds to an operand's gradient, if it needs one. `value` may have any shape that the operand broadcasts to, and any
  /// floating type. An operand that is given nothing has a gradient of zero.
  WICK_LAZY void give(int operand, const Tensor& value) const {
    if (!needs(operand)) return;
    const Tensor& x = input(operand);
    const Tensor part = (raw_shape(value) == raw_shape(x) ? value : sum_to(value, x.sizes())).to(x.dtype());
    Tensor& total = input_gradients[at(operand)];
    total = total.defined() ? total + part : part;
  }

  [[noreturn]] void refuse() const { raise_at({"grad"}, Text{}.write(name_of(op), " has no gradient").view()); }

 private:
  static std::size_t at(int index) { return static_cast<std::size_t>(index); }
};

/// Runs the rule of `call.op`, which is a built-in primitive.
WICK_LAZY_DECL void apply_gradient_rule(const Backward& call);

}  // namespace wick::detail
