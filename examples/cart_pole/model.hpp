// The networks of PPO, the actor that samples from the policy, and the learner's training step.
#pragma once

#include <wick/wick.hpp>

namespace cart_pole {

namespace nn = wick::nn;
namespace optim = wick::optim;
using wick::Tensor;

inline constexpr std::int64_t carts = 16;
inline constexpr std::int64_t horizon = 64;  ///< The steps of each cart in one rollout.
inline constexpr std::int64_t rollout_size = carts * horizon;
inline constexpr std::int64_t batch = 256;
inline constexpr int epochs = 8;  ///< The passes over each rollout.
inline constexpr int rollouts = 60;

/// Observations [rows, 4] -> [rows, outputs].
struct Network {
  nn::Linear fc1{4, 64};
  nn::Linear fc2{64, 64};
  nn::Linear head;
  WICK_MODULE(Network, fc1, fc2, head);

  /// Starts with orthogonal weights and no bias. A small `head_gain` makes every action about as likely.
  Network(int outputs, double head_gain, wick::Generator& generator) : head{64, outputs} {
    for (nn::Linear* layer : {&fc1, &fc2, &head}) {
      layer->weight = wick::orthogonal(layer->weight.sizes(), layer == &head ? head_gain : std::sqrt(2.0), generator);
      layer->bias.value() = 0;
    }
  }

  Tensor forward(const Tensor& observations) const { return head(tanh(fc2(tanh(fc1(observations))))); }
};

struct Actor {
  Network policy;
  wick::Generator generator{};
  WICK_MODULE(Actor, policy, generator, method(best_action, observations));

  /// An action for each cart, and its log-probability.
  std::pair<Tensor, Tensor> forward(const Tensor& observations) {
    const wick::Categorical choices{policy(observations)};
    const Tensor actions = choices.sample(generator);
    return {actions, choices.log_prob(actions)};
  }

  Tensor best_action(const Tensor& observations) const { return wick::Categorical{policy(observations)}.mode(); }
};

/// What the learner learns from. Each tensor has a row for each step of each cart. The log-probabilities are those
/// of the policy that chose the actions.
struct Experience {
  BOOST_HANA_DEFINE_STRUCT(Experience, (Tensor, observations), (Tensor, actions), (Tensor, log_probs),
                           (Tensor, advantages), (Tensor, returns));
};

struct Learner {
  static constexpr std::int64_t updates = rollouts * epochs * (rollout_size / batch);
  static constexpr std::int64_t warm_up = 20;

  Network policy;
  Network critic;
  optim::Adam optimizer{std::tie(policy, critic), {.lr = 2e-3, .eps = 1e-5}};
  optim::SequentialLR<optim::LinearLR, optim::CosineAnnealingLR> schedule{
      optimizer,
      {.first = {.start_factor = 0.1, .total_iters = warm_up},
       .second = {.t_max = updates - warm_up},
       .milestone = warm_up}};
  WICK_MODULE(Learner, policy, critic, optimizer, schedule, method(value, observations));

  explicit Learner(wick::Generator& generator) : policy{2, 0.01, generator}, critic{1, 1, generator} {}

  Tensor value(const Tensor& observations) const { return critic(observations).squeeze(1); }

  /// One update from the given rows. It returns their loss.
  Tensor forward(const Experience& all, const Tensor& rows) {
    const auto pick = [&](const Tensor& column) { return column.index_select(0, rows); };
    const Tensor observations = pick(all.observations);
    Tensor advantages = pick(all.advantages);
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8);

    auto [loss, gradients] = wick::value_and_grad(std::tie(policy, critic), [&] {
      const wick::Categorical choices{policy(observations)};
      const Tensor ratio = exp(choices.log_prob(pick(all.actions)) - pick(all.log_probs));
      const Tensor gain = minimum(ratio * advantages, clamp(ratio, 0.8, 1.2) * advantages).mean();
      return 0.5 * huber_loss(value(observations), pick(all.returns)) - gain - 0.01 * choices.entropy().mean();
    });
    wick::clip_grad_norm(gradients, 0.5);
    optimizer.step(std::tie(policy, critic), gradients);
    schedule.step(optimizer);
    return loss;
  }
};

}  // namespace cart_pole
