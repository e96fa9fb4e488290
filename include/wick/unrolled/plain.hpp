// The steps that use no vector routine. They call the same functions and reducers as the portable kernels.
#pragma once

#include <wick/kernels/families.hpp>

namespace wick::detail::kernels {

template <DType Stored>
constexpr auto element_of() {
  if constexpr (Stored == DType::f32) return float{};
  else if constexpr (Stored == DType::f64) return double{};
  else if constexpr (Stored == DType::i32) return std::int32_t{};
  else if constexpr (Stored == DType::i64) return i64{};
  else if constexpr (Stored == DType::boolean) return bool{};
  else return std::uint8_t{};
}
template <DType Stored>
using ElementOf = decltype(element_of<Stored>());

template <FixedKernel K, int Operand>
WICK_INLINE auto read_operand(const OperandAddresses& operands, i64 at) {
  return read<ElementOf<K.operands[Operand].dtype>>(operands.at[Operand], at * K.operands[Operand].step);
}

template <FixedKernel K>
WICK_INLINE auto compute_element(const OperandAddresses& operands, i64 at) {
  const auto a = read_operand<K, 1>(operands, at);
#define WICK_FUNCTION(name)                                                                         \
  if constexpr (K.op == Op::name) {                                                                 \
    if constexpr (K.operands[2].is_given) return scalar::name(a, read_operand<K, 2>(operands, at)); \
    else return scalar::name(a);                                                                    \
  }
#define WICK_TUNED(name) \
  if constexpr (K.op == Op::name) return scalar::name(a, {K.setting(0), K.setting(1), K.setting(2)});
  WICK_ELEMENT_FUNCTIONS(WICK_FUNCTION)
  WICK_TUNED_ACTIVATIONS(WICK_TUNED)
#undef WICK_TUNED
#undef WICK_FUNCTION
  if constexpr (K.op == Op::where) return a ? read_operand<K, 2>(operands, at) : read_operand<K, 3>(operands, at);
  if constexpr (K.op == Op::to || K.op == Op::detach) return a;
}

template <FixedKernel K, class T>
constexpr auto reducer_of() {
  if constexpr (K.op == Op::sum || K.op == Op::mean || K.op == Op::cumsum) return Sum<T>{};
  else if constexpr (K.op == Op::prod || K.op == Op::cumprod) return Multiplication<T>{};
  else if constexpr (K.op == Op::argmax || K.op == Op::argmin) return Position<T, K.op == Op::argmax>{};
  else if constexpr (K.op == Op::var) return Variance<T, K.settings[1] != 0>{};
  else if constexpr (K.op == Op::logsumexp) return LogSumExp<T>{};
  else return Extreme<T, K.op == Op::amax || K.op == Op::any>{};
}

template <FixedKernel K>
void run_plainly(const OperandAddresses& operands) {
  constexpr i64 count = K.count;
  if constexpr (K.kind == FixedKind::map) {
    using Result = ElementOf<K.operands[0].dtype>;
    for (i64 at = 0; at < count; ++at)
      write(operands.at[0], at * K.operands[0].step, convert<Result>(compute_element<K>(operands, at)));
  } else {
    using Reducer = decltype(reducer_of<K, ElementOf<K.operands[1].dtype>>());
    constexpr bool is_running = K.op == Op::cumsum || K.op == Op::cumprod;
    auto state = Reducer::start(read_operand<K, 1>(operands, 0));
    for (i64 at = 0; at < count; ++at) {
      Reducer::add(state, read_operand<K, 1>(operands, at));
      if constexpr (is_running) write(operands.at[0], at, Reducer::finish(state, 1));
    }
    const double divisor = K.op == Op::mean ? count : K.op == Op::var ? scalar::relu(count - K.setting(0)) : 1;
    if constexpr (!is_running) write(operands.at[0], 0, Reducer::finish(state, divisor));
  }
}

}  // namespace wick::detail::kernels
