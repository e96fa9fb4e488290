// Recurrent cells: the gates with the update of the state, and for a single row the matrix products too, also
// along a whole sequence.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_RECURRENT_OPERATORS(X) \
  X(lstm_update) X(gru_update) X(lstm_cell) X(gru_cell) X(lstm_sequence) X(gru_sequence)

namespace wick::detail::ops {

/// The last operand is a state [..., hidden], and the others are [..., Gates * hidden]. Each result is like the state.
template <int Gates, int Results>
constexpr bool state_update_rule(const Rule& rule) {
  const Type& state = rule.input(rule.input_count - 1);
  if (!rule.have_same_dtype()) return false;
  if (state.dtype != DType::f32) return rule.fail("needs f32, not ", state.dtype);
  const int rank = state.shape.rank;
  for (int operand = 0; operand < rule.input_count - 1; ++operand) {
    const Shape& gates = rule.input(operand).shape;
    bool fits = rank > 0 && gates.rank == rank;
    for (int dim = 0; fits && dim < rank; ++dim)
      fits = !rule.differ(gates[dim], rule.multiply(state.shape[dim], dim == rank - 1 ? Gates : 1));
    if (!fits) return rule.fail(gates, " are not the ", Gates, " gates of a state ", state.shape);
  }
  for (int result = 0; result < Results; ++result) rule.outputs[result] = state;
  return true;
}

/// (gates, c) -> the next (h, c). The gates are in PyTorch's order: input, forget, candidate, output.
constexpr Operator lstm_update() { return {.rule = state_update_rule<4, 2>, .min_inputs = 2, .outputs = 2}; }

/// (the input's gates, the state's gates, h) -> the next h. The gates are reset, update, candidate.
constexpr Operator gru_update() { return {.rule = state_update_rule<3, 1>, .min_inputs = 3}; }

/// (x, h, [c], weight_hh, bias_hh, [weight_ih, bias_ih]), where x, h and c are one row each, and only an LSTM has c.
/// Without its weight, x is the input's share of the gates. Each result is like the last of the states.
template <int Gates, int States>
constexpr bool cell_rule(const Rule& rule) {
  const Type& state = rule.input(States);
  if (!rule.have_same_dtype()) return false;
  if (state.dtype != DType::f32) return rule.fail("needs f32, not ", state.dtype);
  if (rule.input_count == States + 4) return rule.fail("the input's weight has no bias");
  for (int operand = 0; operand <= States; ++operand) {
    const Shape& row = rule.input(operand).shape;
    if (row.rank == 0 || rule.differ(rule.numel(row), row[row.rank - 1]) || rule.less(row[row.rank - 1], 1))
      return rule.fail("operand ", operand, " is not one row: ", row);
  }
  const i64 gates = rule.multiply(rule.numel(state.shape), Gates);
  const auto fits = [&](int row, int weight) {
    const Shape& x = rule.input(row).shape;
    const Shape& matrix = rule.input(weight).shape;
    const Shape& bias = rule.input(weight + 1).shape;
    return (matrix.rank == 2 && bias.rank == 1 && !rule.differ(matrix[0], gates) && !rule.differ(bias[0], gates) &&
            !rule.differ(matrix[1], rule.numel(x))) ||
           rule.fail("weight ", matrix, " and bias ", bias, " do not take ", x, " to ", ShownSize{gates}, " gates");
  };
  for (int result = 0; result < States; ++result) rule.outputs[result] = state;
  if (!fits(1, States + 1)) return false;
  if (rule.input_count > States + 3) return fits(0, States + 3);
  return !rule.differ(rule.numel(rule.input(0).shape), gates) ||
         rule.fail(rule.input(0).shape, " are not the ", Gates, " gates of a state ", state.shape);
}

constexpr Operator lstm_cell() { return {.rule = cell_rule<4, 2>, .min_inputs = 5, .max_inputs = 7, .outputs = 2}; }
constexpr Operator gru_cell() { return {.rule = cell_rule<3, 1>, .min_inputs = 4, .max_inputs = 6}; }

/// A cell on each slice of x along its first dimension. The results are the last states, and then every h, stacked.
template <int Gates, int States>
constexpr bool sequence_rule(const Rule& rule) {
  const Type& state = rule.input(States);
  if (rule.input(0).shape.rank == 0) return rule.fail("a scalar has no dimension to run along");
  if (state.shape.rank == max_rank)
    return rule.fail("the stacked result would have more than ", max_rank, " dimensions");
  const Type slice = without_first_dim(rule.input(0));
  const Type* operands[States + 5] = {&slice};
  for (int operand = 1; operand < rule.input_count; ++operand) operands[operand] = &rule.input(operand);
  if (!cell_rule<Gates, States>({operands, rule.input_count, nullptr, 0, rule.outputs, rule.error, rule.algebra}))
    return false;
  if (rule.differ(rule.numel(rule.input(1).shape), rule.numel(state.shape)))
    return rule.fail("the states differ: ", rule.input(1).shape, " against ", state.shape);
  Type& stacked = rule.outputs[States] = {state.dtype, {rule.input(0).shape[0]}};
  for (int dim = 0; dim < state.shape.rank; ++dim) stacked.shape[stacked.shape.rank++] = state.shape[dim];
  return true;
}

constexpr Operator lstm_sequence() {
  return {.rule = sequence_rule<4, 2>, .min_inputs = 5, .max_inputs = 7, .outputs = 3};
}
constexpr Operator gru_sequence() {
  return {.rule = sequence_rule<3, 1>, .min_inputs = 4, .max_inputs = 6, .outputs = 2};
}

}  // namespace wick::detail::ops
