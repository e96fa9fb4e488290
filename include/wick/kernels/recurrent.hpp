// The kernels of recurrent cells. They use one thread, since a product that is worth sharing stays a linear layer.
#pragma once

#include <cstring>

#include <wick/kernels/simd/instruction_sets.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

template <Run Simd::* Routine>
Run prepare_state_update(const Task& task, CellPlan& plan) {
  const Shape& state = task.output_shape();
  plan = {state.numel(0, state.rank - 1), state[state.rank - 1]};
  return task.simd->*Routine;
}

constexpr Kernel lstm_update() {
  return calling<&Simd::update_lstm>(planned<prepare_state_update<&Simd::update_lstm>>);
}
constexpr Kernel gru_update() { return calling<&Simd::update_gru>(planned<prepare_state_update<&Simd::update_gru>>); }

/// Where a cell's weights are among its operands, and how they are packed: for each block of two vectors of units, four
/// biases, then every gate's weights for each element of x in turn, and then those for h. Missing units are zeros.
struct CellLayout {
  i64 gates;
  int state_weight;
  int input_weight;
  CellPlan plan;
  i64 block;

  CellLayout(const Task& task, i64 gate_count)
      : gates{gate_count},
        state_weight{gates == 4 ? 3 : 2},
        input_weight{state_weight + 2},
        plan{.rows = 1,
             .hidden = task.shape(state_weight)[0] / gates,
             .input_depth = task.input_count > input_weight ? task.shape(input_weight)[1] : 0,
             .state_depth = task.shape(state_weight)[1],
             .is_projected = task.input_count <= input_weight},
        block{2 * task.simd->lanes} {}

  i64 block_floats() const { return (4 + gates * (plan.input_depth + plan.state_depth)) * block; }
  std::size_t bytes() const {
    return bytes_of<float>(lesser(times(ceil_divide(plan.hidden, block), block_floats()), max_elements));
  }
};

inline void pack_cell_weights(const Task& task, const CellLayout& layout, void* packed) {
  const CellPlan& plan = layout.plan;
  const i64 block = layout.block;
  std::memset(packed, 0, layout.bytes());
  for (i64 row = 0; row < layout.gates * plan.hidden; ++row) {
    const i64 gate = row / plan.hidden;
    const i64 unit = row % plan.hidden;
    float* const biases = static_cast<float*>(packed) + unit / block * layout.block_floats() + unit % block;
    i64 next = (4 + gate) * block;
    const auto add_layer = [&](int weight, i64 depth, i64 sum) {
      biases[sum * block] += task.input<float>(weight + 1)[row];
      for (i64 step = 0; step < depth; ++step, next += layout.gates * block)
        biases[next] = task.input<float>(weight)[row * depth + step];
    };
    if (!plan.is_projected) add_layer(layout.input_weight, plan.input_depth, gate);
    add_layer(layout.state_weight, plan.state_depth, gate == layout.gates - 1 ? 3 : gate);
  }
}

template <i64 Gates, Run Simd::* Routine, i64 StateRows = 0>
constexpr Kernel cell() {
  return {.prepare = [](const Task& task) -> Run {
            task.make_plan<CellPlan>() = CellLayout{task, Gates}.plan;
            if (task.packed) return task.simd->*Routine;
            return [](const Task& unpacked) {
              pack_cell_weights(unpacked, {unpacked, Gates}, unpacked.scratch);
              return (unpacked.simd->*Routine)(unpacked);
            };
          },
          .plan_bytes = sizeof(CellPlan),
          .measure =
              [](const Task& task) {
                const CellLayout layout{task, Gates};
                const std::uint32_t weights = (1U << task.input_count) - (1U << layout.state_weight);
                const std::uint32_t matrices = weights & (1U << layout.state_weight | 1U << layout.input_weight);
                Needs needs = (task.frozen & weights) == weights ? Needs{.packed = layout.bytes(), .held = matrices}
                                                                 : Needs{.scratch = layout.bytes()};
                needs.thread_scratch =
                    bytes_of<float>(StateRows * ceil_divide(layout.plan.hidden, layout.block) * layout.block);
                return needs;
              },
          .pack = [](const Task& task, void* packed) { pack_cell_weights(task, {task, Gates}, packed); }};
}

constexpr Kernel lstm_cell() { return calling<&Simd::lstm_cell>(cell<4, &Simd::lstm_cell>()); }
constexpr Kernel gru_cell() { return calling<&Simd::gru_cell>(cell<3, &Simd::gru_cell>()); }

constexpr Kernel lstm_sequence() { return calling<&Simd::lstm_sequence>(cell<4, &Simd::lstm_sequence, 3>()); }
constexpr Kernel gru_sequence() { return calling<&Simd::gru_sequence>(cell<3, &Simd::gru_sequence, 3>()); }

}  // namespace wick::detail::kernels
