// Probability distributions, as in torch.distributions. They are values that a method makes from its tensors.
#pragma once

#include <wick/module/random.hpp>

namespace wick {
namespace detail {

/// The shape of `count` samples that each have the shape of `x`.
constexpr Sizes shape_of_samples(Sizes count, const Tensor& x) {
  for (const Size& size : x.sizes()) count.push(size);
  return count;
}

/// `x`, broadcast against `other`.
constexpr Tensor broadcast_against(const Tensor& x, const Tensor& other) {
  if (raw_shape(x) == raw_shape(other)) return x;
  return expand_as(x, x == other);
}

}  // namespace detail

/// A choice among the classes of the last dimension of `logits` [batch..., classes].
///
/// A logit of -inf masks its class, which is never sampled and gets no gradient. NaN, +inf and a row in which every
/// class is masked are errors, in a program too.
class Categorical {
 public:
  constexpr explicit Categorical(detail::Input logits) {
    const detail::Composite composite{"Categorical", logits};
    if (logits->dim() == 0 || !detail::is_floating(logits->dtype()))
      detail::reject(*logits, {}, "needs reals of shape [..., classes], not ", detail::content_of(*logits).type);
    const Tensor largest = amax(logits, -1);
    check(largest < detail::math::infinity, "Categorical: no logit is NaN or +inf", logits.where);
    check(largest > -detail::math::infinity, "Categorical: every row has a class that is not masked", logits.where);
    logits_ = log_softmax(logits, -1);
  }

  /// The log-probabilities: [batch..., classes].
  constexpr Tensor logits() const { return logits_; }
  constexpr Tensor probs() const { return exp(logits_); }
  /// The first of the likeliest classes: i64 [batch...].
  constexpr Tensor mode() const { return argmax(logits_, -1); }

  /// i64 [count..., batch...]. It takes one draw.
  constexpr Tensor sample(const detail::Sizes& count, Generator& generator,
                          detail::Location where = detail::here()) const {
    const detail::Composite composite{"Categorical::sample", {logits_, where}};
    const Tensor scores = expand(detach(logits_), detail::shape_of_samples(count, logits_));
    return argmax(detail::with_gumbel_noise(scores, generator), -1);
  }
  constexpr Tensor sample(Generator& generator, detail::Location where = detail::here()) const {
    return sample({}, generator, where);
  }

  /// For class numbers, which broadcast against the batch. That of a masked class is -inf.
  constexpr Tensor log_prob(detail::Input value) const {
    const detail::Composite composite{"Categorical::log_prob", value};
    if (!detail::is_integer(value->dtype())) detail::reject(*value, {}, "classes are integers, not ", value->dtype());
    const Tensor classes = detail::broadcast_against(to(value, DType::i64), select(logits_, -1, 0));
    detail::Sizes shape = classes.sizes();
    shape.push(logits_.size(-1));
    return squeeze(gather(expand(logits_, shape), -1, unsqueeze(classes, -1)), -1);
  }

  /// [batch...]
  constexpr Tensor entropy(detail::Location where = detail::here()) const {
    const detail::Composite composite{"Categorical::entropy", {logits_, where}};
    const Tensor shares = probs();
    return -sum(shares * masked_fill(logits_, shares == 0, 0), -1);
  }

 private:
  Tensor logits_;
};

/// Independent normal distributions. `mean` and `stddev` are tensors or numbers, which broadcast to the batch's shape.
/// A mean that is NaN and a deviation that is not positive are errors, in a program too.
class Normal {
 public:
  constexpr Normal(const detail::Operand& mean, const detail::Operand& stddev,
                   detail::Location where = detail::here()) {
    const DType dtype = detail::promote_to_floating(detail::result_type(mean, stddev));
    mean_ = detail::tensor_of(mean, dtype, where);
    stddev_ = detail::tensor_of(stddev, dtype, where);
    const detail::Composite composite{"Normal", {mean.is_tensor ? mean_ : stddev_, where}};
    // Numbers are compared as such, since constant evaluation cannot check a tensor that is a constant.
    constexpr std::string_view mean_rule = "Normal: no mean is NaN";
    constexpr std::string_view stddev_rule = "Normal: every stddev is positive";
    if (mean.is_tensor) check(!isnan(mean_), mean_rule, where);
    else check(mean.scalar <= detail::math::infinity, mean_rule, where);
    if (stddev.is_tensor) check(stddev_ > 0, stddev_rule, where);
    else check(stddev.scalar > 0, stddev_rule, where);
    mean_ = detail::broadcast_against(mean_, stddev_);
    stddev_ = detail::broadcast_against(stddev_, mean_);
  }

  constexpr Tensor mean() const { return mean_; }
  constexpr Tensor mode() const { return mean_; }
  constexpr Tensor stddev() const { return stddev_; }

  /// `mean + stddev * noise`, through which gradients flow: [count..., batch...]. It takes two draws.
  constexpr Tensor rsample(const detail::Sizes& count, Generator& generator,
                           detail::Location where = detail::here()) const {
    const detail::Composite composite{"Normal::rsample", {mean_, where}};
    const Tensor offset = randn(detail::shape_of_samples(count, mean_), generator, mean_.dtype()) * stddev_;
    return mean_ + offset;
  }
  constexpr Tensor rsample(Generator& generator, detail::Location where = detail::here()) const {
    return rsample({}, generator, where);
  }

  /// The same without gradients.
  constexpr Tensor sample(const detail::Sizes& count, Generator& generator,
                          detail::Location where = detail::here()) const {
    const detail::Composite composite{"Normal::sample", {mean_, where}};
    return detach(rsample(count, generator));
  }
  constexpr Tensor sample(Generator& generator, detail::Location where = detail::here()) const {
    return sample({}, generator, where);
  }

  /// The log-density of each element of `value`, which broadcasts against the batch.
  constexpr Tensor log_prob(detail::Input value) const {
    const detail::Composite composite{"Normal::log_prob", value};
    const Tensor exponent = square((*value - mean_) / stddev_) * -0.5;
    return exponent - log(stddev_) - log_root_two_pi;
  }

  constexpr Tensor entropy(detail::Location where = detail::here()) const {
    const detail::Composite composite{"Normal::entropy", {stddev_, where}};
    return log(stddev_) + (0.5 + log_root_two_pi);
  }

 private:
  static constexpr double log_root_two_pi = 0.918938533204672741780;

  Tensor mean_;
  Tensor stddev_;
};

/// `Σ p · log(p / q)`, where the batches broadcast. It is +inf where `q` masks a class that `p` may choose.
constexpr Tensor kl_divergence(const Categorical& p, const Categorical& q, detail::Location where = detail::here()) {
  const Tensor own = p.logits();
  const Tensor other = q.logits();
  const detail::Composite composite{"kl_divergence", {own, where}};
  detail::require_same_size(own, -1, other, -1, "the distributions have one number of classes", where);
  const Tensor shares = p.probs();
  const Tensor is_possible = shares > 0;
  const Tensor is_masked = other == -detail::math::infinity;
  // No infinity enters a product, so no NaN enters a gradient.
  const Tensor ratios = own - other;
  const Tensor is_counted = is_possible & !is_masked;
  const Tensor terms = shares * wick::where(is_counted, ratios, 0);
  return sum(masked_fill(terms, is_possible & is_masked, detail::math::infinity), -1);
}

/// For each element, where the batches broadcast.
constexpr Tensor kl_divergence(const Normal& p, const Normal& q, detail::Location where = detail::here()) {
  const Tensor mean = p.mean();
  const detail::Composite composite{"kl_divergence", {mean, where}};
  const Tensor distance = square((mean - q.mean()) / q.stddev());
  const Tensor ratio = p.stddev() / q.stddev();
  const Tensor moments = (square(ratio) - 1 + distance) * 0.5;
  return moments - log(ratio);
}

}  // namespace wick
