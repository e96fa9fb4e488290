// What a gradient rule sees. A rule is written in ordinary operators, so it runs at once on real tensors, is recorded
// on symbolic ones, and can itself be differentiated.
//
//   template <>
//   inline void differentiate<Op::mul>(Backward& call) {
//     if (call.needs(0)) call.give(0, call.gradient() * call.input(1));
//     if (call.needs(1)) call.give(1, call.gradient() * call.input(0));
//   }
#pragma once

#include <span>

#include <wick/tensor/operators.hpp>

namespace wick::detail {

/// Zeros of the type of `x`, which may have dynamic sizes.
inline Tensor zero_gradient(const Tensor& x) { return bind(Op::full, {}, {}, {x.dtype(), 0}, x.sizes()); }

/// Undoes broadcasting: sums `gradient` down to `shape`. Sizes may be dynamic, and turn out to be 1 or not.
WICK_DECL Tensor sum_to(const Tensor& gradient, const Sizes& shape);

/// One application of a primitive, met on the way back. Its rule runs only if a result has a gradient and an operand
/// needs one, so a rule for one operand need not ask. Only floating tensors have or need gradients.
struct Backward {
  Primitive op{};
  std::span<const Tensor> inputs;
  std::span<const Tensor> results;
  Span<const Word> attributes;               ///< As `dispatch` takes them.
  std::span<const Tensor> result_gradients;  ///< Undefined where nothing depends on the result.
  Span<const char> is_needed;                ///< One flag an operand.
  std::span<Tensor> input_gradients;         ///< What the rule has given. Undefined stands for zeros.

  int input_count() const { return static_cast<int>(inputs.size()); }
  const Tensor& input(int index = 0) const { return inputs[at(index)]; }
  /// A trailing operand that may have been left out.
  OptionalInput optional_input(int index) const {
    return index < input_count() ? OptionalInput{input(index)} : OptionalInput{};
  }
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
  WICK_DECL void give(int operand, const Tensor& value) const;

  /// Reports that the operator has no gradient, by its name.
  [[noreturn]] WICK_DECL void refuse(std::string_view detail = {}) const;

 private:
  static std::size_t at(int index) { return static_cast<std::size_t>(index); }
};

/// The rule of a primitive. Each family specialises it in its file in `rules/`, and one that is left out does not
/// compile.
template <Op>
void differentiate(Backward& call) = delete;

}  // namespace wick::detail
