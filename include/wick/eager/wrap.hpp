// Calling a wrapped function on tensors.
#pragma once

#include <wick/kernels/wrap.hpp>
#include <wick/tensor/functions/slicing.hpp>

namespace wick::detail {

/// It borrows the arguments.
template <std::size_t Results>
class CustomCall {
 public:
  constexpr void operand(const Tensor& tensor) { operands_.push(&tensor); }
  constexpr void attribute(const Word& word) { attributes_.push(word); }

  constexpr auto apply(const NamedOperator& custom, Location where) const {
    std::array<Tensor, Results> results{};
    dispatch({Primitive{custom}, where, operands_.begin(), operands_.size(), attributes_.begin(), attributes_.size()},
             results.data());
    if constexpr (Results == 1) return results[0];
    else return results;
  }

 private:
  Pool<const Tensor*> operands_;
  Pool<Word> attributes_;
};

}  // namespace wick::detail
