// Operators that draw from a `Generator`. They have PyTorch's distributions, but not its numbers.
#pragma once

#include <numbers>

#include <wick/module/generator.hpp>
#include <wick/tensor/assertion.hpp>
#include <wick/tensor/operators.hpp>

namespace wick {
namespace detail {

/// The generator's next draw: reals from 0 up to 1, or `i64`s from 0 up to 2^63.
constexpr Tensor draw(Generator& generator, const Sizes& shape, DType dtype, Location where) {
  const Tensor seed = tensor_of(Scalar{generator.seed}, DType::i64, where);
  const Tensor offset = tensor_of(Scalar{generator.offset}, DType::i64, where);
  const Tensor numbers = bind(Op::philox, where, {seed, offset}, {dtype}, shape);
  ++generator.offset;
  return numbers;
}

/// An end of `randint`'s range. Unlike an `Integer`, which is cut to what a size can be, it may be any `i64`.
struct RangeEnd {
  i64 number;

  constexpr RangeEnd(std::integral auto plain) : number{static_cast<i64>(plain)} {}
  constexpr RangeEnd(const Size& size, Location where = here()) : number{size.value(where)} {}
};

/// What errors are about, and what leads to the tracer, for an operator that has no operand but its generator.
constexpr const Tensor& subject_of(const Generator& generator) { return member_of(generator.seed); }

}  // namespace detail

/// Uniform from 0 up to, but not including, 1.
constexpr Tensor rand(const detail::Sizes& shape, Generator& generator, DType dtype = DType::f32,
                      detail::Location where = detail::here()) {
  const detail::Composite composite{"rand", {detail::subject_of(generator), where}};
  if (!detail::is_floating(dtype)) detail::reject(detail::subject_of(generator), {}, "needs f32 or f64, not ", dtype);
  return detail::draw(generator, shape, dtype, where);
}
constexpr Tensor rand_like(detail::Input x, Generator& generator) {
  return rand(x->sizes(), generator, x->dtype(), x.where);
}

/// Normal, with a mean of 0 and a deviation of 1. It takes two draws, for the Box-Muller transform.
constexpr Tensor randn(const detail::Sizes& shape, Generator& generator, DType dtype = DType::f32,
                       detail::Location where = detail::here()) {
  const detail::Composite composite{"randn", {detail::subject_of(generator), where}};
  const Tensor radius = sqrt(log(1 - rand(shape, generator, dtype)) * -2);
  return radius * cos(rand(shape, generator, dtype) * (2 * std::numbers::pi));
}
constexpr Tensor randn_like(detail::Input x, Generator& generator) {
  return randn(x->sizes(), generator, x->dtype(), x.where);
}

/// `i64`s from `low` up to, but not including, `high`. Each is as likely as any other to within `(high - low) / 2^63`.
constexpr Tensor randint(detail::RangeEnd low, detail::RangeEnd high, const detail::Sizes& shape, Generator& generator,
                         detail::Location where = detail::here()) {
  const detail::Composite composite{"randint", {detail::subject_of(generator), where}};
  const auto count =
      static_cast<detail::i64>(static_cast<std::uint64_t>(high.number) - static_cast<std::uint64_t>(low.number));
  if (low.number >= high.number || count <= 0)
    detail::reject(detail::subject_of(generator), {}, "needs from 1 to 2^63 - 1 values, not those from ", low.number,
                   " up to ", high.number);
  return detail::draw(generator, shape, DType::i64, where) % count + low.number;
}
constexpr Tensor randint(detail::RangeEnd high, const detail::Sizes& shape, Generator& generator,
                         detail::Location where = detail::here()) {
  return randint(0, high, shape, generator, where);
}

/// The `i64`s from 0 up to `count`, shuffled.
constexpr Tensor randperm(const Size& count, Generator& generator, detail::Location where = detail::here()) {
  const detail::Composite composite{"randperm", {detail::subject_of(generator), where}};
  return argsort(detail::draw(generator, {count}, DType::i64, where));
}

/// 1 with each element's probability, and otherwise 0. A probability outside 0 to 1 is an error.
constexpr Tensor bernoulli(detail::Input probabilities, Generator& generator) {
  // In constant evaluation a check finds the tracer through its operand, which constant probabilities do not lead to.
  Tensor given = *probabilities;
  if (detail::Handler* tracer = detail::tracer_of(detail::subject_of(generator))) given = tracer->lift(given);
  const detail::Composite composite{"bernoulli", {given, probabilities.where}};
  check(logical_and(given >= 0, given <= 1), "bernoulli: every probability is from 0 to 1", probabilities.where);
  return (rand_like(probabilities, generator) < given).to(given.dtype());
}

/// With `train`, zeroes each element with probability `p`, and divides the others by `1 - p`.
constexpr Tensor dropout(detail::Input x, double p, bool train, Generator& generator) {
  if (!train || !(p > 0 && p <= 1)) return dropout(x, p, false);
  const detail::Composite composite{"dropout", x};
  const Tensor is_kept = rand_like(x, generator) >= p;
  return *x * (is_kept.to(x->dtype()) * (p < 1 ? 1 / (1 - p) : 0));
}

/// Attention whose weights go through `dropout`. Unless `dropout_p` is 0, they are all held in memory.
constexpr Tensor scaled_dot_product_attention(detail::Input query, const Tensor& key, const Tensor& value,
                                              detail::OptionalInput attn_mask, double dropout_p, bool is_causal,
                                              const std::optional<Scalar>& scale, bool enable_gqa,
                                              Generator& generator) {
  // This checks the operands. With dropout nothing uses its result, so a compiled program does not compute it.
  const Tensor whole = scaled_dot_product_attention(query, key, value, attn_mask, 0, is_causal, scale, enable_gqa);
  if (dropout_p == 0) return whole;
  const detail::Composite composite{"scaled_dot_product_attention", query};
  const auto for_each_head = [&](const Tensor& shared) {
    if (!enable_gqa) return shared;
    return repeat_interleave(shared, (query->size(-3) / shared.size(-3)).value(), -3);
  };
  constexpr double never = -detail::math::infinity;

  Tensor scores;
  if (scale) scores = query * *scale;
  else scores = query / sqrt(Scalar{query->size(-1)});
  scores = matmul(scores, for_each_head(key).transpose(-2, -1));
  if (is_causal) scores = where(tril(ones({query->size(-2), key.size(-2)}, DType::boolean)), scores, never);
  if (attn_mask && attn_mask->dtype() == DType::boolean) scores = where(*attn_mask, scores, never);
  else if (attn_mask) scores += *attn_mask;
  // A query that sees no key gets zeros, and no NaN reaches its gradient.
  const Tensor sees_any = any(scores != never, -1, true);
  const Tensor weights = where(sees_any, softmax(where(sees_any, scores, 0), -1), 0);
  const Tensor kept = dropout(weights, dropout_p, true, generator);
  return matmul(kept, for_each_head(value));
}

}  // namespace wick
