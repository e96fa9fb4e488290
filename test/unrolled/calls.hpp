// Calling an unrolled model of one input and one result on tensors.
#pragma once

#include <memory>

#include "random_model.hpp"
#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace wick::test {

/// The arrays are on the heap, where ASan sees a step that goes past their end.
template <auto Traced, const auto& Weights>
Tensor call(Unrolled<Traced, Weights>& model, const Tensor& x) {
  using Plan = detail::unrolled::Plan<std::remove_const_t<decltype(Traced)>>;
  using Input = detail::mp::mp_first<typename Plan::Spans>;
  using Result = detail::mp::mp_second<typename Plan::Spans>;
  const auto input = std::make_unique<std::array<typename Input::value_type, Input::extent>>();
  const auto result = std::make_unique<std::array<typename Result::value_type, Result::extent>>();
  std::ranges::copy(x.span<typename Input::value_type>(), input->begin());
  fill_temporaries_with_nan(model);
  model(*input, *result);
  return tensor(*result, Traced.output_shape(0));
}

template <class M>
M initialized() {
  M module;
  initialize(module, 1);
  return module;
}

/// Checks successive calls against eager ones, on every instruction set.
template <auto Spec, class M>
void check_calls(const M& module, const std::vector<Tensor>& inputs, bool equal_nan = false) {
  for (const std::string name : instruction_sets) {
    CAPTURE(name);
    const InstructionSetCap cap{name.c_str()};
    const auto model = std::make_unique<Unrolled<static_trace<M, Spec>>>(module);
    M eager = module;
    for (const Tensor& x : inputs) CHECK(call(*model, x) == Near{eager(x), equal_nan});
  }
}

/// The same with random weights and inputs.
template <class M, int... Sizes>
void check_random_calls() {
  std::vector<Tensor> inputs;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) inputs.push_back(random_tensor({Sizes...}, seed));
  check_calls<spec<float, Sizes...>>(initialized<M>(), inputs);
}

constexpr Tensor side_by_side(std::initializer_list<Tensor> pieces) {
  detail::Pool<Tensor> rows;
  for (const Tensor& piece : pieces) rows.push(flatten(piece));
  return cat(rows);
}

}  // namespace wick::test
