// Runs a saved policy with the runtime alone, from starts that no training run sees.
#include <algorithm>
#include <cstdio>

#include <wick/runtime.hpp>

#include "cart_pole.hpp"

namespace {

int fail(std::string_view cause) {
  std::fprintf(stderr, "error: %.*s\n", static_cast<int>(cause.size()), cause.data());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::fputs("usage: cart_pole_play POLICY\n  POLICY  the .wick file that cart_pole wrote\n", stderr);
    return 2;
  }
  const wick::Result<wick::Program> program = wick::Program::load(argv[1]);
  if (!program) return fail(program.status().message());
  wick::Result<wick::Instance> policy = wick::Instance::create(*program);
  if (!policy) return fail(policy.status().message());

  constexpr int episodes = 20;
  int shortest = cart_pole::CartPole::max_steps;
  cart_pole::CartPole cart{0xffffffff};
  for (int episode = 0; episode < episodes; ++episode) {
    for (cart.reset(); !cart.has_ended();) {
      const std::array<float, 4> observation = cart.observation();
      if (const wick::Status status = policy->invoke({wick::View{observation.data(), {1, 4}}}); !status)
        return fail(status.message());
      const wick::View action = policy->output(0);
      if (action.dtype() != wick::DType::i64 || action.shape().numel() != 1)
        return fail("the result is not one action");
      cart.step(action.span<std::int64_t>()[0]);
    }
    shortest = std::min(shortest, cart.steps());
  }
  std::printf("the shortest of %d episodes lasts %d steps\n", episodes, shortest);
}
