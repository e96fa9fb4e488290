// The locomotion controller of Unitree's G1 humanoid (github.com/unitreerobotics/unitree_rl_gym).
#pragma once

#include <wick/wick.hpp>

namespace unitree {

namespace nn = wick::nn;
using wick::Tensor;

inline constexpr int observation_size = 47;
inline constexpr int action_size = 12;

/// Takes a [1, 47] observation and gives the [1, 12] action for the joints of the legs.
struct WalkingPolicy {
  nn::LSTM memory{observation_size, 64};
  nn::Sequential<nn::Linear, nn::ELU, nn::Linear> actor{{64, 32}, {}, {32, action_size}};
  wick::Buffer hidden_state{1, 1, 64};  ///< Not a State, because the checkpoint has it.
  wick::Buffer cell_state{1, 1, 64};
  WICK_MODULE(WalkingPolicy, memory, actor, hidden_state, cell_state, method(reset_memory));

  constexpr Tensor forward(Tensor observation) {
    const auto [out, state] = memory(observation.unsqueeze(0), {hidden_state, cell_state});
    const auto& [h, c] = state;
    hidden_state = h;
    cell_state = c;
    return actor(out.squeeze(0));
  }

  constexpr void reset_memory() {
    hidden_state = zeros_like(hidden_state);
    cell_state = zeros_like(cell_state);
  }
};

inline constexpr auto observation = wick::spec<float, 1, observation_size>;

}  // namespace unitree
