// The one list of primitive operators. It feeds the enum, the table of descriptions and the table of kernels, so an
// operator that lacks a description or a kernel does not compile.
#pragma once

#include <optional>
#include <string_view>

#include <wick/ops/activation.hpp>
#include <wick/ops/attention.hpp>
#include <wick/ops/convolution.hpp>
#include <wick/ops/factory.hpp>
#include <wick/ops/fused/attention.hpp>
#include <wick/ops/fused/chain.hpp>
#include <wick/ops/fused/channels_last.hpp>
#include <wick/ops/fused/conv1d.hpp>
#include <wick/ops/fused/epilogue.hpp>
#include <wick/ops/fused/integer.hpp>
#include <wick/ops/fused/linear.hpp>
#include <wick/ops/fused/recurrent.hpp>
#include <wick/ops/fused/reduced.hpp>
#include <wick/ops/indexing.hpp>
#include <wick/ops/layout.hpp>
#include <wick/ops/matrix.hpp>
#include <wick/ops/normalization.hpp>
#include <wick/ops/pointwise.hpp>
#include <wick/ops/pooling.hpp>
#include <wick/ops/random.hpp>
#include <wick/ops/reduction.hpp>
#include <wick/ops/resampling.hpp>
#include <wick/ops/spatial_gradients.hpp>
#include <wick/ops/spectral.hpp>
#include <wick/ops/statistics.hpp>

/// The operators that stand for several others, and that no trace records. They have no gradient.
#define WICK_FUSED_OPERATORS(X)     \
  WICK_FUSED_ATTENTION_OPERATORS(X) \
  WICK_CHANNELS_LAST_OPERATORS(X)   \
  WICK_RECURRENT_OPERATORS(X)       \
  WICK_FUSED_LINEAR_OPERATORS(X)    \
  WICK_REDUCED_OPERATORS(X)         \
  WICK_BLOCK_OPERATORS(X)           \
  WICK_INTEGER_OPERATORS(X)         \
  WICK_CHAIN_OPERATORS(X)           \
  WICK_FUSED_CONV1D_OPERATORS(X)

// Programs name their operators, so the order here is free.
#define WICK_OPERATORS(X)            \
  WICK_ATTENTION_OPERATORS(X)        \
  WICK_CONVOLUTION_OPERATORS(X)      \
  WICK_FACTORY_OPERATORS(X)          \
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
  WICK_REDUCTION_OPERATORS(X)        \
  WICK_SPECTRAL_OPERATORS(X)         \
  WICK_FUSED_OPERATORS(X)

/// The operators without attributes whose every element is a function of one element of each operand.
#define WICK_ELEMENT_FUNCTIONS(X) WICK_BASIC_FUNCTIONS(X) WICK_MATH_OPERATORS(X) WICK_PLAIN_ACTIVATIONS(X)

namespace wick::detail {

#define WICK_ENUMERATOR(name) name,
enum class Op : std::uint8_t { WICK_OPERATORS(WICK_ENUMERATOR) };
#undef WICK_ENUMERATOR

/// An operator that is not listed loses only speed: no denormal is flushed on the way to it.
constexpr Sensitivity sensitivity_of(Op op) {
  using enum Op;
  // clang-format off
  switch (op) {
    case reshape: case permute: case expand: case slice: case narrow: case select: case cat: case tril: case triu:
    case flip: case select_scatter: case slice_scatter: case detach: case where: case embedding: case index_select:
    case index_copy: case gather: case scatter: case check: case expect:
      return Sensitivity::moves;
    case full:
      return Sensitivity::fills;
    case neg: case abs: case relu: case tanh: case erf: case gelu: case gelu_tanh: case silu: case expm1: case sin:
    case cos: case mish: case hardsigmoid: case hardswish: case add: case sub: case maximum: case minimum: case clamp:
    case clamp_min: case clamp_max: case hardtanh: case leaky_relu: case elu: case softplus: case nan_to_num: case pad:
    case sum: case mean: case amax: case amin: case cumsum: case scatter_add: case logsumexp: case max_pool1d:
    case max_pool2d: case avg_pool1d: case avg_pool2d: case adaptive_max_pool1d: case adaptive_max_pool2d:
    case adaptive_avg_pool1d: case adaptive_avg_pool2d: case max_pool2d_channels_last: case avg_pool2d_channels_last:
    case interpolate1d: case interpolate2d: case scaled_dot_product_attention: case fused_attention:
    case reduced_linear: case reduced_embedding: case quantized_linear: case quantized_embedding: case widen_weight:
    case causal_conv1d: case fused_causal_conv1d:
      return Sensitivity::passes;
    case lstm_update: case gru_update: case lstm_cell: case gru_cell: case lstm_sequence: case gru_sequence:
      return Sensitivity::recurs;
    case exp: case sigmoid: case softmax: case log_softmax: case size:
      return Sensitivity::absorbs;
    case mul: case prelu: case linear: case matmul: case fused_linear: case conv1d: case conv2d:
    case conv_transpose1d: case conv_transpose2d: case fused_conv1d: case conv2d_channels_last:
    case expanded_depthwise:
      return Sensitivity::scales;
    case div:
      return Sensitivity::divides;
    case layer_norm: case rms_norm: case batch_norm: case group_norm: case instance_norm:
      return Sensitivity::normalizes;
    case to:
      return Sensitivity::converts;
    case pointwise_chain:
      return Sensitivity::chains;
    default:
      return Sensitivity::magnifies;
  }
  // clang-format on
}

constexpr Operator with_sensitivity(Operator description, Op op) {
  description.sensitivity = sensitivity_of(op);
  return description;
}

#define WICK_DESCRIPTION(name) with_sensitivity(ops::name(), Op::name),
WICK_HIDDEN inline constexpr Operator operators[] = {WICK_OPERATORS(WICK_DESCRIPTION)};
#undef WICK_DESCRIPTION

#define WICK_NAME(name) #name,
WICK_HIDDEN inline constexpr const char* operator_names[] = {WICK_OPERATORS(WICK_NAME)};
#undef WICK_NAME

inline constexpr int operator_count = sizeof operators / sizeof(Operator);

/// The fused operators come last.
constexpr bool is_fused(Op op) { return op >= Op::fused_attention; }
constexpr const Operator& describe(Op op) { return operators[static_cast<int>(op)]; }
constexpr const char* name_of(Op op) { return operator_names[static_cast<int>(op)]; }

/// The operator that computes each `SizeOperation`.
WICK_HIDDEN inline constexpr Op size_operators[] = {Op::add,          Op::sub,     Op::mul,
                                                    Op::floor_divide, Op::minimum, Op::maximum};

namespace ops {

// The operators that the links of a pointwise chain stand for.
#define WICK_OP(name) Op::name,
WICK_HIDDEN inline constexpr Op unary_links[] = {WICK_UNARY_LINKS(WICK_OP)};
WICK_HIDDEN inline constexpr Op binary_links[] = {WICK_BINARY_LINKS(WICK_OP)};
#undef WICK_OP

constexpr Op operator_of(Link link) {
  return link.is_binary() ? binary_links[link.function - Link::first_binary] : unary_links[link.function];
}

/// The number of an operator as a link's function, or -1.
constexpr int link_function(Op op) {
  for (int index = 0; index < Link::unary_count; ++index)
    if (unary_links[index] == op) return index;
  for (int index = 0; index < Link::binary_count; ++index)
    if (binary_links[index] == op) return Link::first_binary + index;
  return -1;
}

}  // namespace ops

struct Kernel;

/// What a program finds by an operator's name. One from outside the built-in table is trusted, and what it points to
/// outlives its graphs and programs.
struct NamedOperator {
  std::string_view name;  ///< Followed by a zero, if a call or a node refers to it.
  const Operator* description = nullptr;
  const Kernel* kernel = nullptr;

  friend constexpr bool operator==(const NamedOperator&, const NamedOperator&) = default;
};

constexpr std::optional<Op> find_operator(std::string_view name) {
  for (int index = 0; index < operator_count; ++index)
    if (name == operator_names[index]) return static_cast<Op>(index);
  return std::nullopt;
}

}  // namespace wick::detail
