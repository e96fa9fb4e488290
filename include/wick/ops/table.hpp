// The one list of primitive operators. It feeds the enum, the table of descriptions and the table of kernels, so an
// operator that lacks a description or a kernel does not compile.
#pragma once

#include <optional>
#include <string_view>

#include <wick/ops/convolution.hpp>
#include <wick/ops/factory.hpp>
#include <wick/ops/indexing.hpp>
#include <wick/ops/layout.hpp>
#include <wick/ops/matrix.hpp>
#include <wick/ops/normalization.hpp>
#include <wick/ops/pointwise.hpp>
#include <wick/ops/reduction.hpp>

// Programs name their operators, so the order here is free.
// clang-format off
#define WICK_OPERATORS(X)                                                                                        \
  X(neg) X(abs) X(relu) X(exp) X(log) X(sqrt) X(rsqrt) X(tanh) X(sigmoid) X(erf) X(gelu) X(gelu_tanh) X(silu)    \
  X(add) X(sub) X(mul) X(div) X(floor_divide) X(remainder) X(pow) X(maximum) X(minimum)                          \
  X(eq) X(ne) X(lt) X(le) X(where) X(to)                                                                         \
  X(sum) X(mean) X(amax) X(amin) X(argmax) X(argmin)                                                             \
  X(softmax) X(log_softmax) X(layer_norm)                                                                        \
  X(linear) X(matmul)                                                                                            \
  X(conv1d) X(conv2d)                                                                                            \
  X(reshape) X(permute) X(expand) X(slice) X(narrow) X(select) X(cat) X(pad) X(tril) X(triu)                     \
  X(embedding)                                                                                                   \
  X(full) X(arange) X(size) X(to_size) X(expect)
// clang-format on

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

constexpr std::optional<Op> find_operator(std::string_view name) {
  for (int index = 0; index < operator_count; ++index)
    if (name == operator_names[index]) return static_cast<Op>(index);
  return std::nullopt;
}

}  // namespace wick::detail
