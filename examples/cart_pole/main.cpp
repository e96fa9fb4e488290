// Learns to balance a pole with PPO, and saves the policy as a program.
#include <iomanip>

#include "../support.hpp"
#include "cart_pole.hpp"
#include "model.hpp"

namespace {

using namespace cart_pole;
using wick::spec;

constexpr const char* usage =
    "cart_pole POLICY [SEED [RECORD]]\n"
    "  POLICY  the .wick file to write, which cart_pole_play runs\n"
    "  SEED    0 unless given\n"
    "  RECORD  a folder in which to write the starting weights and the first rollouts, for reference.py\n";

constexpr int recorded_rollouts = 2;

void require(const wick::Status& status) {
  if (!status) throw std::runtime_error{std::string{status.message()}};
}

/// What happened at each step of each cart. Row `step * carts + cart` is that step of that cart.
struct Rollout {
  std::vector<float> before;  ///< Four numbers to a row.
  std::vector<float> after;
  std::vector<std::int64_t> actions;
  std::vector<float> log_probs;
  std::vector<float> failed;
  std::vector<float> ended;    ///< By failing or by running out of time.
  std::vector<float> lengths;  ///< Of the episodes that ended.
};

Tensor observations_in(const std::vector<float>& numbers) { return wick::tensor(numbers).reshape({-1, 4}); }

Rollout collect(wick::Instance& actor, std::vector<CartPole>& world) {
  Rollout rollout;
  const auto observe = [](const CartPole& cart, std::vector<float>& numbers) {
    for (const float number : cart.observation()) numbers.push_back(number);
  };
  for (std::int64_t step = 0; step < horizon; ++step) {
    for (const CartPole& cart : world) observe(cart, rollout.before);
    require(actor.invoke({wick::View{rollout.before.data() + step * carts * 4, {carts, 4}}}));
    for (std::size_t index = 0; index < world.size(); ++index) {
      CartPole& cart = world[index];
      rollout.actions.push_back(actor.output(0).span<std::int64_t>()[index]);
      rollout.log_probs.push_back(actor.output(1).span<float>()[index]);
      cart.step(rollout.actions.back());
      observe(cart, rollout.after);
      rollout.failed.push_back(cart.has_failed() ? 1 : 0);
      rollout.ended.push_back(cart.has_ended() ? 1 : 0);
      if (!cart.has_ended()) continue;
      rollout.lengths.push_back(static_cast<float>(cart.steps()));
      cart.reset();
    }
  }
  return rollout;
}

/// Generalised advantage estimation. An episode that ran out of time keeps the value of its last observation.
Experience appraise(wick::Instance& learner, const Rollout& rollout) {
  constexpr float discount = 0.98f;
  constexpr float trace_decay = 0.95f;
  const Tensor observations = observations_in(rollout.before);
  const Tensor values = learner.run("value", observations);
  const Tensor later = learner.run("value", observations_in(rollout.after)) * (1 - wick::tensor(rollout.failed));
  const Tensor errors = 1 + discount * later - values;
  std::vector<float> sums{errors.span<float>().begin(), errors.span<float>().end()};
  for (std::size_t row = rollout_size - carts; row-- > 0;)
    sums[row] += discount * trace_decay * (1 - rollout.ended[row]) * sums[row + carts];
  const Tensor advantages = wick::tensor(sums);
  return {observations, wick::tensor(rollout.actions), wick::tensor(rollout.log_probs), advantages,
          advantages + values};
}

void record(const std::string& start, const Rollout& rollout, const std::vector<Tensor>& batches,
            const std::vector<Tensor>& losses) {
  const auto save = [&](const char* name, const Tensor& value) { wick::save_npy(start + name + ".npy", value); };
  save("before", observations_in(rollout.before));
  save("after", observations_in(rollout.after));
  save("actions", wick::tensor(rollout.actions));
  save("failed", wick::tensor(rollout.failed));
  save("ended", wick::tensor(rollout.ended));
  save("batches", wick::stack(batches));
  save("losses", wick::stack(losses));
}

void learn(const std::vector<std::string>& arguments) {
  const auto seed =
      static_cast<std::uint32_t>(arguments.size() > 1 ? examples::read_number(arguments[1], 0, 1000000) : 0);
  const bool records = arguments.size() > 2;
  wick::Generator generator;
  wick::manual_seed(generator, 2 * seed);
  Learner learner{generator};
  Actor actor{learner.policy};
  wick::manual_seed(actor, 2 * seed + 1);
  std::vector<CartPole> world;
  for (std::uint32_t index = 0; index < carts; ++index) world.emplace_back(seed * carts + index);
  if (records) wick::save_weights(learner, arguments[2] + "/start.safetensors");

  const Tensor column = wick::zeros({rollout_size});
  const Experience example{wick::zeros({rollout_size, 4}), column.to(wick::DType::i64), column, column, column};
  wick::Instance learning{wick::compile(learner, wick::method<"forward">(example, spec<std::int64_t, batch>),
                                        wick::method<"value">(example.observations))};
  wick::Instance acting{wick::compile(actor, spec<float, carts, 4>, wick::CompileOptions{.live_weights = true})};
  const wick::Slot rate = *learning.program().slot("optimizer.lr");

  float length = 0;
  for (int round = 0; round < rollouts; ++round) {
    const Rollout rollout = collect(acting, world);
    const Experience experience = appraise(learning, rollout);
    std::vector<Tensor> batches;
    std::vector<Tensor> losses;
    for (int epoch = 0; epoch < epochs; ++epoch) {
      for (const Tensor& rows : randperm(rollout_size, generator).split(batch)) {
        batches.push_back(rows);
        losses.push_back(learning.run(experience, rows));
      }
    }
    require(wick::copy_weights(learning, acting, {.from = "policy", .to = "policy"}));

    if (records && round < recorded_rollouts)
      record(arguments[2] + '/' + std::to_string(round) + '_', rollout, batches, losses);
    if (!rollout.lengths.empty()) length = wick::tensor(rollout.lengths).mean().item<float>();
    std::cout << "\rrollout " << round + 1 << " of " << rollouts << ": episodes last " << std::setw(3)
              << std::lround(length) << " steps, learning rate " << std::fixed << std::setprecision(5)
              << learning.get(rate).span<double>()[0] << std::flush;
  }
  std::cout << '\n';

  // In the saved program the weights are constants.
  wick::copy_state(acting, actor);
  wick::compile(actor, wick::method<"best_action">(spec<float, 1, 4>)).save(arguments[0]);
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 3, usage, learn); }
