#pragma once

#include <unordered_map>

#include <wick/autograd/derivative.hpp>
#include <wick/autograd/optim.hpp>
#include <wick/tensor/shared_zeros.hpp>
#include <wick/trace/control.hpp>

namespace wick {
namespace detail {

/// Counts one more update, and gives the count.
WICK_LAZY Scalar advance(Buffer& step) {
  step = step + 1;
  return scalar_of(step, {});
}

/// The zeros of an unused parameter stay zeros when they are scaled or clipped, but not when another batch's are added.
WICK_LAZY Scalar is_due(const Gradients::Entry& entry) {
  if (is_always(entry.is_used)) return true;
  return scalar_of(any(entry.tensor) | (entry.is_used != 0), {});
}

WICK_LAZY_DECL ParameterStates::ParameterStates(const char* name, const List<NamedSlot>& slots) : name_{name} {
  for (const NamedSlot& slot : slots)
    if (slot.kind == MemberKind::parameter) parameters_.emplace_back(slot.path, content_of(*slot.member).type);
  if (parameters_.empty()) raise(name_, ": the module has no parameters");
  state.resize(parameters_.size());
}

WICK_LAZY_DECL void ParameterStates::require(bool holds, const char* rule, double value) const {
  if (!holds) raise(name_, ": ", rule, ", not ", value);
}

WICK_LAZY_DECL void ParameterStates::keep(std::initializer_list<std::optional<Buffer> ParameterState::*> buffers) {
  std::size_t largest = 0;
  for (const auto& [path, type] : parameters_) largest = std::max(largest, type.bytes());
  const SharedZeros<> zeros{largest};
  for (std::size_t index = 0; index < state.size(); ++index) {
    const Type& type = parameters_[index].second;
    if (!is_floating(type.dtype)) continue;
    state[index].step.emplace(Spec{DType::i64, Shape{}}, 0);
    for (const auto buffer : buffers) (state[index].*buffer).emplace(zeros(type));
  }
}

WICK_LAZY_DECL List<ParameterStates::Update> ParameterStates::updates(const List<NamedSlot>& slots,
                                                                      const Gradients& gradients) {
  const auto refuse = [this](const auto&... parts) { raise_at({name_}, Text{}.write(parts...).view()); };
  std::unordered_map<std::string_view, std::pair<TensorMember*, ParameterState*>> waiting;
  for (const NamedSlot& slot : slots) {
    if (slot.kind != MemberKind::parameter) continue;
    const std::size_t index = waiting.size();
    const Type& type = content_of(*slot.member).type;
    if (index >= parameters_.size() || parameters_[index] != std::pair{slot.path, type})
      refuse("was made for another module, which does not have the parameter ", slot.path, " of ", type, " there");
    waiting[slot.path] = {slot.member, &state.at(index)};
  }
  if (waiting.size() < parameters_.size())
    refuse("was made for another module, which has the parameter ", parameters_[waiting.size()].first);

  List<Update> all;
  for (const Gradients::Entry& given : gradients) {
    const auto& [name, gradient] = given;
    const auto entry = waiting.extract(name);
    if (!entry) refuse("the gradient ", name, " is given twice, or is not of one of this module's parameters");
    const auto [parameter, kept] = entry.mapped();
    const Type& type = content_of(*parameter).type;
    if (!is_floating(type.dtype)) refuse(name, " is ", type.dtype, ", and only f32 and f64 can be trained");
    if (!parameter->is_loaded()) refuse(name, ": ", unloaded_cause);
    if (!gradient.defined()) refuse("the gradient of ", name, ": ", undefined_cause);
    if (content_of(gradient).type != type)
      refuse("the gradient of ", name, " is ", content_of(gradient).type, ", not ", type);
    all.push_back({*parameter, gradient, *kept, is_due(given)});
  }
  return all;
}

WICK_LAZY_DECL Optimizer::Optimizer(const char* name, const List<NamedSlot>& slots, double rate, double decay)
    : ParameterStates{name, slots}, lr{rate}, weight_decay{decay} {
  require(rate >= 0, "lr must be at least 0", rate);
  require(decay >= 0, "weight_decay must be at least 0", decay);
}

}  // namespace detail

namespace optim {

WICK_LAZY_DECL SGD::SGD(const detail::List<detail::NamedSlot>& slots, const SGDOptions& options)
    : Optimizer{"SGD", slots, options.lr, options.weight_decay},
      momentum{options.momentum},
      dampening{options.dampening},
      nesterov{options.nesterov} {
  require(momentum >= 0, "momentum must be at least 0", momentum);
  require(!nesterov || momentum > 0, "nesterov needs a momentum above 0", momentum);
  require(!nesterov || dampening == 0, "nesterov needs a dampening of 0", dampening);
  if (momentum > 0) keep({&detail::ParameterState::momentum_buffer});
}

WICK_LAZY_DECL void SGD::apply(const detail::List<Update>& all) const {
  for (const Update& update : all)
    require(momentum == 0 || update.state.momentum_buffer, "was made with a momentum of 0, and must keep that",
            momentum);
  for (const Update& update : all) cond(update.is_due, [&] { apply_one(update); }, [] {}, {});
}

WICK_LAZY_DECL void SGD::apply_one(const Update& update) const {
  const auto& [parameter, gradient, kept, is_due] = update;
  Tensor direction = gradient;
  if (weight_decay != 0) direction += parameter * weight_decay;
  if (momentum != 0) {
    Buffer& velocity = kept.momentum_buffer.value();
    const Scalar is_later = detail::advance(kept.step.value()) > 1;
    // The first gradient is not damped.
    velocity = velocity * momentum + (dampening == 0 ? direction : direction * (1 - is_later * dampening));
    if (nesterov) direction += velocity * momentum;
    else direction = velocity;
  }
  parameter = parameter - direction * Scalar{lr};
}

WICK_LAZY_DECL Adam::Adam(const detail::List<detail::NamedSlot>& slots, const AdamOptions& options, bool is_decoupled)
    : Optimizer{is_decoupled ? "AdamW" : "Adam", slots, options.lr, options.weight_decay},
      betas{options.betas},
      eps{options.eps},
      decoupled_weight_decay{is_decoupled} {
  require(eps >= 0, "eps must be at least 0", eps);
  for (const double beta : {betas.first, betas.second})
    require(beta >= 0 && beta < 1, "betas must be at least 0 and below 1", beta);
  keep({&detail::ParameterState::exp_avg, &detail::ParameterState::exp_avg_sq});
  if (options.amsgrad) keep({&detail::ParameterState::max_exp_avg_sq});
}

WICK_LAZY_DECL void Adam::apply(const detail::List<Update>& all) const {
  for (const Update& update : all) cond(update.is_due, [&] { apply_one(update); }, [] {}, {});
}

WICK_LAZY_DECL void Adam::apply_one(const Update& update) const {
  const auto& [parameter, given, kept, is_due] = update;
  const Scalar rate = lr;
  Tensor gradient = given;
  Tensor start = parameter;
  if (weight_decay != 0 && decoupled_weight_decay) start *= 1 - rate * weight_decay;
  else if (weight_decay != 0) gradient += parameter * weight_decay;

  const auto blend = [](Buffer& average, double beta, const Tensor& new_share) -> Tensor {
    average = average * beta + new_share;
    return average;
  };
  const Tensor first_moment = blend(kept.exp_avg.value(), betas.first, gradient * (1 - betas.first));
  // The gradient is scaled first, since its square alone may overflow.
  Tensor second_moment = blend(kept.exp_avg_sq.value(), betas.second, gradient * (1 - betas.second) * gradient);
  if (kept.max_exp_avg_sq) {
    second_moment = maximum(*kept.max_exp_avg_sq, second_moment);
    *kept.max_exp_avg_sq = second_moment;
  }

  // Both corrections for the averages' start at zero go into scalars, which saves passes over the elements.
  const Scalar count = detail::advance(kept.step.value());
  const Scalar correction = sqrt(1 - pow(Scalar{betas.second}, count));
  const Scalar step_size = rate * correction / (1 - pow(Scalar{betas.first}, count));
  parameter = start - first_moment / (sqrt(second_moment) + correction * eps) * step_size;
}

WICK_LAZY_DECL RMSprop::RMSprop(const detail::List<detail::NamedSlot>& slots, const RMSpropOptions& options)
    : Optimizer{"RMSprop", slots, options.lr, options.weight_decay},
      alpha{options.alpha},
      eps{options.eps},
      momentum{options.momentum},
      centered{options.centered} {
  require(alpha >= 0, "alpha must be at least 0", alpha);
  require(eps >= 0, "eps must be at least 0", eps);
  require(momentum >= 0, "momentum must be at least 0", momentum);
  keep({&detail::ParameterState::square_avg});
  if (momentum > 0) keep({&detail::ParameterState::momentum_buffer});
  if (centered) keep({&detail::ParameterState::grad_avg});
}

WICK_LAZY_DECL void RMSprop::apply(const detail::List<Update>& all) const {
  for (const Update& update : all) {
    require(momentum == 0 || update.state.momentum_buffer, "was made with a momentum of 0, and must keep that",
            momentum);
    require(!centered || update.state.grad_avg, "was made with a centered of 0, and must keep that", 1);
  }
  for (const Update& update : all) cond(update.is_due, [&] { apply_one(update); }, [] {}, {});
}

WICK_LAZY_DECL void RMSprop::apply_one(const Update& update) const {
  const auto& [parameter, given, kept, is_due] = update;
  Tensor gradient = given;
  if (weight_decay != 0) gradient += parameter * weight_decay;
  Buffer& square_average = kept.square_avg.value();
  // The gradient is scaled first, since its square alone may overflow.
  square_average = square_average * alpha + gradient * (1 - alpha) * gradient;
  Tensor variance = square_average;
  if (centered) {
    Buffer& average = kept.grad_avg.value();
    average = average + (gradient - average) * (1 - alpha);
    variance -= average * average;
  }
  Tensor direction = gradient / (sqrt(variance) + eps);
  if (momentum != 0) {
    Buffer& velocity = kept.momentum_buffer.value();
    velocity = velocity * momentum + direction;
    direction = velocity;
  }
  detail::advance(kept.step.value());
  parameter = parameter - direction * Scalar{lr};
}

WICK_LAZY_DECL void GradientAccumulator::add_all(const detail::List<Update>& all) {
  for (const Update& update : all) {
    Buffer& sum = update.state.grad_sum.value();
    Buffer& uses = update.state.step.value();
    sum = sum + update.gradient;
    uses = uses + (update.is_due != 0);
  }
}

WICK_LAZY_DECL Gradients GradientAccumulator::take_all(const detail::List<detail::NamedSlot>& slots) {
  updates(slots, {});  // Checks the module.
  std::vector<Gradients::Entry> entries;
  for (std::size_t index = 0; const detail::NamedSlot& slot : slots) {
    if (slot.kind != MemberKind::parameter) continue;
    detail::ParameterState& kept = state[index++];
    if (has_frozen_mark(*slot.member) || !kept.grad_sum) continue;
    Buffer& uses = kept.step.value();
    entries.push_back({slot.path, *kept.grad_sum, detail::scalar_of(uses, {}) > 0});
    *kept.grad_sum = 0;
    uses = 0;
  }
  return Gradients{std::move(entries)};
}

}  // namespace optim

WICK_LAZY_DECL Tensor clip_grad_norm(Gradients& gradients, const Scalar& max_norm, double norm_type) {
  if (!max_norm.is_symbolic() && !(max_norm.value() >= 0))
    detail::raise("clip_grad_norm: max_norm must be at least 0, not ", max_norm.value());
  if (gradients.empty()) return zeros({});
  std::vector<Tensor> norms;
  for (const auto& [name, gradient] : gradients) norms.push_back(norm(gradient, norm_type));
  const Tensor total = norm(stack(norms), norm_type);
  const Tensor factor = clamp_max(max_norm / (total + 1e-6), 1);
  for (auto& [name, gradient] : gradients) gradient *= factor.to(gradient.dtype());
  return total;
}

WICK_LAZY_DECL void clip_grad_value(Gradients& gradients, const Scalar& clip_value) {
  if (!clip_value.is_symbolic() && !(clip_value.value() >= 0))
    detail::raise("clip_grad_value: clip_value must be at least 0, not ", clip_value.value());
  for (auto& [name, gradient] : gradients) gradient = clamp(gradient, -clip_value, clip_value);
}

}  // namespace wick
