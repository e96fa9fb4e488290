// The gradients of the operators in ops/attention.hpp.
#pragma once

#include <wick/autograd/rules/normalization.hpp>

namespace wick::detail {

/// The forward kernel keeps no weights, so they are computed again, and here all at once.
WICK_GRADIENT(scaled_dot_product_attention) {
  constexpr double hidden = -math::infinity;
  const Tensor& query = call.input(0);
  const auto shares_heads = [&](int operand) {
    return call.flag(3) && word_of(call.input(operand).size(-3)) != word_of(query.size(-3));
  };
  const auto sharers = [&](int operand) { return query.size(-3) / call.input(operand).size(-3); };
  const auto for_each_head = [&](int operand) {
    return shares_heads(operand) ? repeat_interleave(call.input(operand), sharers(operand), -3) : call.input(operand);
  };
  const auto give_shared = [&](int operand, Tensor value) {
    if (shares_heads(operand)) value = sum(unflatten(value, -3, {call.input(operand).size(-3), sharers(operand)}), -3);
    call.give(operand, value);
  };

  const Tensor key = for_each_head(1);
  const Tensor scale =
      call.flag(1) ? full({}, call.real(2), query.dtype()) : rsqrt(full({}, query.size(-1), query.dtype()));
  const Tensor scaled = query * scale;
  Tensor scores = matmul(scaled, transpose(key, -2, -1));
  const bool has_mask = call.input_count() > 3;
  if (has_mask)
    scores = call.input(3).dtype() == DType::boolean ? where(call.input(3), scores, hidden) : scores + call.input(3);
  if (call.flag(0)) scores = where(tril(ones({query.size(-2), key.size(-2)}, DType::boolean)), scores, hidden);
  Tensor weights;
  if (has_mask) {
    const Tensor sees_nothing = all(scores == hidden, -1, true);
    weights = where(sees_nothing, 0, softmax(where(sees_nothing, 0, scores), -1));
  } else {
    weights = softmax(scores, -1);
  }

  const Tensor gradient = call.gradient();
  if (call.needs(2)) give_shared(2, matmul(transpose(weights, -2, -1), gradient));
  if (!call.needs(0) && !call.needs(1) && !call.needs(3)) return;
  const Tensor of_scores = softmax_gradient(matmul(gradient, transpose(for_each_head(2), -2, -1)), weights, -1);
  if (call.needs(0)) call.give(0, matmul(of_scores, key) * scale);
  if (call.needs(1)) give_shared(1, matmul(transpose(of_scores, -2, -1), scaled));
  call.give(3, of_scores);
}

}  // namespace wick::detail
