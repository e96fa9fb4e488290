// The gradients of the operators in ops/resampling.hpp.
#pragma once

#include <wick/autograd/rules/pooling.hpp>

namespace wick::detail {

template <>
inline void differentiate<Op::interpolate1d>(Backward& call) {
  call.give(0, bind_words(Op::interpolate1d_gradient, call.gradient(), call.attributes, call.input().size(2)));
}

template <>
inline void differentiate<Op::interpolate2d>(Backward& call) {
  const Tensor& x = call.input();
  call.give(0, bind_words(Op::interpolate2d_gradient, call.gradient(), call.attributes, {x.size(2), x.size(3)}));
}

template <>
inline void differentiate<Op::interpolate1d_gradient>(Backward& call) {
  differentiate_transpose_of(Op::interpolate1d, call);
}

template <>
inline void differentiate<Op::interpolate2d_gradient>(Backward& call) {
  differentiate_transpose_of(Op::interpolate2d, call);
}

}  // namespace wick::detail
