// The one list of primitive operators. It feeds the enum, the table of descriptions and the table of kernels, so an
// operator that lacks a description or a kernel does not compile.
#pragma once

#include <optional>
#include <string_view>

#include <wick/ops/activation.hpp>
#include <wick/ops/attention.hpp>
#include <wick/ops/convolution.hpp>
#include <wick/ops/factory.hpp>
#include <wick/ops/fused/fused.hpp>
#include <wick/ops/indexing.hpp>
#include <wick/ops/layout.hpp>
#include <wick/ops/math.hpp>
#include <wick/ops/matrix.hpp>
#include <wick/ops/normalization.hpp>
#include <wick/ops/pointwise.hpp>
#include <wick/ops/pooling.hpp>
#include <wick/ops/random.hpp>
#include <wick/ops/reduction.hpp>
#include <wick/ops/resampling.hpp>
#include <wick/ops/spatial_gradients.hpp>
#include <wick/ops/statistics.hpp>

// Programs name their operators, so the order here is free.
#define WICK_OPERATORS(X)            \
  WICK_ATTENTION_OPERATORS(X)        \
  WICK_CONVOLUTION_OPERATORS(X)      \
  WICK_FACTORY_OPERATORS(X)          \
  WICK_FUSED_OPERATORS(X)            \
  WICK_INDEXING_OPERATORS(X)         \
  WICK_LAYOUT_OPERATORS(X)           \
  WICK_MATRIX_OPERATORS(X)           \
  WICK_NORMALIZATION_OPERATORS(X)    \
  WICK_ACTIVATION_OPERATORS(X)       \
  WICK_MATH_OPERATORS(X)             \
  WICK_STATISTICS_OPERATORS(X)       \
  WICK_POINTWISE_OPERATORS(X)        \
  WICK_POOLING_OPERATORS(X)          \
  WICK_RANDOM_OPERATORS(X)           \
  WICK_RESAMPLING_OPERATORS(X)       \
  WICK_SPATIAL_GRADIENT_OPERATORS(X) \
  WICK_REDUCTION_OPERATORS(X)

namespace wick::detail {

#define WICK_ENUMERATOR(name) name,
enum class Op : std::uint8_t { WICK_OPERATORS(WICK_ENUMERATOR) };
#undef WICK_ENUMERATOR

#define WICK_DESCRIPTION(name) ops::name(),
WICK_HIDDEN inline constexpr Operator operators[] = {WICK_OPERATORS(WICK_DESCRIPTION)};
#undef WICK_DESCRIPTION

#define WICK_NAME(name) #name,
WICK_HIDDEN inline constexpr const char* operator_names[] = {WICK_OPERATORS(WICK_NAME)};
#undef WICK_NAME

inline constexpr int operator_count = sizeof operators / sizeof(Operator);

constexpr const Operator& describe(Op op) { return operators[static_cast<int>(op)]; }
constexpr const char* name_of(Op op) { return operator_names[static_cast<int>(op)]; }

/// The operator that computes each `SizeOperation`.
WICK_HIDDEN inline constexpr Op size_operators[] = {Op::add,          Op::sub,     Op::mul,
                                                    Op::floor_divide, Op::minimum, Op::maximum};

struct Kernel;

/// An operator from outside the built-in table. It is trusted, and what it points to outlives its graphs and programs.
struct CustomOperator {
  std::string_view name;  ///< Followed by a zero, if a call or a node refers to it.
  const Operator* description = nullptr;
  const Kernel* kernel = nullptr;

  friend constexpr bool operator==(const CustomOperator&, const CustomOperator&) = default;
};

/// The `Op` of a call or a node that points to a `CustomOperator`. The pointer itself cannot tell: with a sanitizer,
/// g++ does not compare an address with null in constant evaluation.
inline constexpr Op custom_op{255};
static_assert(operator_count <= static_cast<int>(custom_op));

constexpr const Operator& describe(Op op, const CustomOperator* custom) {
  return op == custom_op ? *custom->description : describe(op);
}
constexpr const char* name_of(Op op, const CustomOperator* custom) {
  return op == custom_op ? custom->name.data() : name_of(op);
}

constexpr std::optional<Op> find_operator(std::string_view name) {
  for (int index = 0; index < operator_count; ++index)
    if (name == operator_names[index]) return static_cast<Op>(index);
  return std::nullopt;
}

}  // namespace wick::detail
