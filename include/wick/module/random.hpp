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

/// What errors are about, and what leads to the tracer, for an operator that has no operand but its generator.
constexpr const Tensor& subject_of(const Generator& generator) { return member_of(generator.seed); }

/// `scores` plus Gumbel noise, as f64. The largest of a row is then a sample of its softmax, and the `k` largest are a
/// sample without replacement. The noise is finite, so a score of -inf never beats a finite one.
constexpr Tensor with_gumbel_noise(const Tensor& scores, Generator& generator) {
  const Tensor uniform = clamp_min(draw(generator, scores.sizes(), DType::f64, {}), 0x1p-54);
  const Tensor noise = log(-log(uniform));
  return to(scores, DType::f64) - noise;
}

/// For each of `targets` [..., count], the first position in its row of `sorted` [..., length] that holds more. The
/// last position must.
constexpr Tensor first_above(const Tensor& sorted, const Tensor& targets) {
  const Size last = sorted.size(-1) - 1;
  Tensor position = zeros_like(targets, DType::i64);
  for (auto step = static_cast<i64>(std::bit_floor(static_cast<std::uint64_t>(bounds_of(last).high))); step > 0;
       step /= 2) {
    const Tensor probed = gather(sorted, -1, minimum(position + (step - 1), last));
    position += where(probed <= targets, step, 0);
  }
  return position;
}

/// Gram-Schmidt on the rows or the columns of `x` as a matrix [size(0), rest], whichever are fewer. That is the Q of
/// the QR decomposition whose R has a positive diagonal, so for a normal `x` every orthogonal matrix is equally likely.
constexpr Tensor orthonormalized(const Tensor& x) {
  if (x.dim() < 2) {
    reject(x, {"orthogonal"}, "needs at least 2 dimensions, not ", raw_shape(x));
    return x;
  }
  if (x.shape().numel() == 0) return x;
  Tensor vectors = flatten(x, 1);
  const bool is_tall = vectors.size(0) > vectors.size(1);
  if (is_tall) vectors = t(vectors);
  Tensor basis = normalize(narrow(vectors, 0, 0, 1));
  for (i64 row = 1; row < vectors.size(0).value(); ++row) {
    Tensor rest = narrow(vectors, 0, row, 1);
    // The second pass removes what the rounding of the first left.
    for (int pass = 0; pass < 2; ++pass) rest -= matmul(linear(rest, basis), basis);
    basis = cat({basis, normalize(rest)});
  }
  if (is_tall) basis = t(basis);
  return reshape(basis, x.sizes());
}

/// An operand that leads to the tracer if the generator does. In constant evaluation a check finds the tracer through
/// its operand, which a constant does not lead to.
constexpr Tensor checkable(const Tensor& x, const Generator& generator) {
  if (Handler* tracer = tracer_of(subject_of(generator))) return tracer->lift(x);
  return x;
}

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
///
/// A bound is an integer, a `Size`, a `Scalar` or a tensor that broadcasts to `shape`. One that is known only when the
/// program runs is checked then.
constexpr Tensor randint(const detail::Operand& low, const detail::Operand& high, const detail::Sizes& shape,
                         Generator& generator, detail::Location where = detail::here()) {
  const Tensor& subject = detail::subject_of(generator);
  const detail::Composite composite{"randint", {subject, where}};
  for (const DType dtype : {detail::element_type(low), detail::element_type(high)})
    if (!detail::is_integer(dtype)) detail::reject(subject, {}, "the bounds are integers, not ", dtype);
  if (low.is_plain_number() && high.is_plain_number()) {
    const Scalar count = high.scalar - low.scalar;
    if (low.scalar >= high.scalar || count <= 0)
      detail::reject(subject, {}, "needs from 1 to 2^63 - 1 values, not those from ", number_of(low.scalar), " up to ",
                     number_of(high.scalar));
    return detail::draw(generator, shape, DType::i64, where) % count + low;
  }
  const Tensor first = detail::checkable(detail::tensor_of(low, DType::i64, where), generator);
  const Tensor end = detail::tensor_of(high, DType::i64, where);
  const Tensor count = end - first;
  const Tensor is_ordered = first < end;
  check(is_ordered & (count > 0), "randint: there are from 1 to 2^63 - 1 values from low up to high", where);
  const Tensor counts = expand(count, shape);
  return detail::draw(generator, shape, DType::i64, where) % counts + first;
}
constexpr Tensor randint(const detail::Operand& high, const detail::Sizes& shape, Generator& generator,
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
  const Tensor given = detail::checkable(*probabilities, generator);
  const detail::Composite composite{"bernoulli", {given, probabilities.where}};
  check(logical_and(given >= 0, given <= 1), "bernoulli: every probability is from 0 to 1", probabilities.where);
  return (rand_like(probabilities, generator) < given).to(given.dtype());
}

/// Positions in the last dimension, each as likely as its share of the row: [..., classes] -> i64 [..., num_samples].
///
/// Weights are finite and not negative. A row has a positive one, and without `replacement` one for each sample.
/// Anything else is an error, in a program too. A weight of 0 is never chosen. It takes one draw.
constexpr Tensor multinomial(detail::Input weights, const Size& num_samples, detail::Flag replacement,
                             Generator& generator) {
  const Tensor given = detail::checkable(*weights, generator);
  const detail::Composite composite{"multinomial", {given, weights.where}};
  if (given.dim() == 0 || !detail::is_floating(given.dtype()))
    detail::reject(given, {}, "needs reals of shape [..., classes], not ", detail::content_of(given).type);
  if (!num_samples.is_symbolic() && num_samples < 1)
    detail::reject(given, {}, "num_samples must be positive, not ", num_samples.value());
  const Tensor wide = to(detach(given), DType::f64);
  const Tensor is_finite = wide < detail::math::infinity;
  check(is_finite & (wide >= 0), "multinomial: no weight is negative, infinite or NaN", weights.where);
  const Tensor largest = amax(wide, -1, true);
  check(largest > 0, "multinomial: every row has a positive weight", weights.where);
  if (!replacement) {
    check(sum(wide > 0, -1) >= num_samples,
          "multinomial: without replacement, every row has at least num_samples positive weights", weights.where);
    return topk(detail::with_gumbel_noise(log(wide), generator), num_samples).indices;
  }
  // The shares become whole numbers whose sums are exact, so that rounding leaves a weight of 0 no interval.
  const Tensor shares = wide / largest;
  const Tensor ends = cumsum(ceil(shares / sum(shares, -1, true) * 0x1p52), -1);
  detail::Sizes shape = given.sizes();
  shape[shape.size() - 1] = num_samples;
  const Tensor uniform = rand(shape, generator, DType::f64);
  return detail::first_above(ends, uniform * amax(ends, -1, true));
}
constexpr Tensor multinomial(detail::Input weights, const Size& num_samples, Generator& generator) {
  return multinomial(weights, num_samples, false, generator);
}

/// A random orthogonal matrix times `gain`, as from `torch.nn.init.orthogonal_`. Sizes after the first count as one.
/// The rows are orthonormal, or the columns if those are fewer, and a graph gets a few nodes for each.
constexpr Tensor orthogonal(const detail::Sizes& shape, const Scalar& gain, Generator& generator,
                            DType dtype = DType::f32, detail::Location where = detail::here()) {
  const detail::Composite composite{"orthogonal", {detail::subject_of(generator), where}};
  if (!detail::is_floating(dtype)) detail::reject(detail::subject_of(generator), {}, "needs f32 or f64, not ", dtype);
  return to(detail::orthonormalized(randn(shape, generator, DType::f64)) * gain, dtype);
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
