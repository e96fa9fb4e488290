// Runs a humanoid's walking controller on recorded observations, as a control loop would.
#include "../support.hpp"
#include "model.hpp"

namespace {

using unitree::action_size;
using unitree::observation_size;

constexpr const char* usage =
    "walking_policy FOLDER\n"
    "  FOLDER  holds weights.pt, the observations in input.npy, and PyTorch's actions in expected.npy\n";

void walk(const std::vector<std::string>& arguments) {
  const std::string& folder = arguments[0];
  unitree::WalkingPolicy net;
  wick::load_weights(net, folder + "/weights.pt");
  const wick::Program program =
      wick::compile(net, wick::method<"forward">(unitree::observation), wick::method<"reset_memory">());
  const wick::Method reset_memory = *program.method("reset_memory");
  wick::Instance model{program};

  const wick::Tensor observations = wick::load_npy(folder + "/input.npy").reshape({-1, observation_size});
  const std::int64_t steps = observations.size(0).value();
  examples::save_if_asked(program, {observations.slice(0, steps - 1, steps)});
  std::vector<float> actions(static_cast<std::size_t>(steps * action_size));

  // The second episode repeats the first only if the memory is really cleared.
  for (int episode = 0; episode < 2; ++episode) {
    // Neither call of `invoke` allocates or locks, so both could be made from the robot's real-time thread.
    wick::Status status = model.invoke(reset_memory, {});
    for (std::int64_t step = 0; status && step < steps; ++step) {
      const float* observation = observations.span<float>().data() + step * observation_size;
      status = model.invoke({wick::View{observation, {1, observation_size}}});
      if (status) std::ranges::copy(model.output(0).span<float>(), actions.begin() + step * action_size);
    }
    if (!status) throw std::runtime_error{status.message()};
    examples::compare(wick::tensor(actions, {steps, 1, action_size}), folder + "/expected.npy");
  }
  std::cout << "the last of " << steps << " actions is " << wick::tensor(actions, {steps, action_size}).select(0, -1)
            << '\n';
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 1, usage, walk); }
