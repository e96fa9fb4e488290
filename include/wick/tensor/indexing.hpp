// Operators that pick or replace elements at positions held in a tensor. An index out of range is an error.
#pragma once

#include <wick/tensor/bind.hpp>

namespace wick {

/// The rows of `weight` [rows, features] that `indices` [...] name: [..., features].
constexpr Tensor embedding(detail::Input weight, const Tensor& indices) {
  return detail::bind(detail::Op::embedding, weight.where, {weight, indices});
}

}  // namespace wick
