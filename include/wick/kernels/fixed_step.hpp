// The steps of a graph whose sizes are all constants. unrolled/ makes them in the compiler, and simd/fixed.inc turns
// each into code.
#pragma once

#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

/// What a step does inside its loops. Its first operand is the result.
enum class FixedKind : std::uint8_t {
  nothing,
  map,      ///< (y, operands...): a pointwise operator on `count` elements. `detach` copies.
  row,      ///< (y, x): a softmax, a norm, a reduction or a running total of `count` adjacent elements.
  product,  ///< (c [rows, count], a [rows, depth], b, [bias], [residual], [flag]), clamped to the first two settings.
  /// (next h and c, gates, c or a GRU's h, [more gates], [x], [weights]): `count` units, whose gates are rows. The
  /// product of x [depth] and the weights is added to the second gates, which in a GRU are those from its state.
  cell,
  read_ring,   ///< (y, ring, position): `count` samples of a ring of `depth`, from `rows` before the position on.
  write_ring,  ///< (ring, x, position, next position): `count` samples into a ring of `depth`.
  cond,        ///< (condition)
  scan,        ///< Runs its region `count` times.
};

inline constexpr int most_fixed_operands = 6;

/// Strides are in elements.
struct FixedOperand {
  bool is_given = false;
  DType dtype = DType::f32;
  i64 step = 0;  ///< Along the last dimension.
  i64 row = 0;   ///< Along the one before.
};

/// A step without its addresses. It is a template argument, so equal layers share their code.
struct FixedKernel {
  FixedKind kind = FixedKind::nothing;
  Op op = Op::detach;
  i64 count = 0;
  i64 rows = 0;
  i64 depth = 0;
  i64 settings[3]{};  ///< The bits of doubles.
  FixedOperand operands[most_fixed_operands]{};
  Walk<most_fixed_operands> loops{};

  constexpr double setting(int index) const { return std::bit_cast<double>(settings[index]); }

  /// True for a product whose few columns would leave most lanes idle, so that a vector holds several rows of b.
  constexpr bool interleaves() const {
    return (count == 1 || count == 2 || count == 4) && depth >= 4 && operands[1].step == 1 && operands[2].row == count;
  }

  /// False for a step that does only the model's own multiplications and additions, with no idle lane. In any
  /// floating-point mode it does what PyTorch would.
  constexpr bool needs_float_mode() const {
    constexpr i64 most_lanes = 16;
    if (kind == FixedKind::product) return (interleaves() ? depth : count) % most_lanes != 0;
    return op != Op::detach || (kind == FixedKind::map && operands[0].dtype != operands[1].dtype);
  }

  /// False for one that needs no vector routine, or has none. `run_plainly` runs those.
  constexpr bool uses_vectors() const {
    if (kind != FixedKind::map && kind != FixedKind::row) return true;
    for (const FixedOperand& operand : operands)
      if (operand.dtype != DType::f32) return false;
    if (kind == FixedKind::map)
      return operands[0].step == 1 && (op == Op::detach || ops::link_function(op) >= 0 || TunedRows::has(op));
    return Selection{"softmax", "log_softmax", "layer_norm", "sum", "mean", "amax", "amin"}.contains(op);
  }
};

/// Where an operand starts, in bytes.
struct FixedPlace {
  static constexpr int weights = 0;
  static constexpr int memory = 1;
  static constexpr int first_port = 2;

  int space = -1;
  i64 offset = 0;
  i64 turn = 0;  ///< How far it moves in each turn of the innermost scan.
};

struct FixedStep {
  FixedKernel kernel{};
  FixedPlace places[most_fixed_operands]{};
  /// The root's number is 0. The regions of step `i` are `2 * i + 1` and `2 * i + 2`, and their steps follow it.
  int region = 0;
  int end = 0;  ///< One past the last step of its regions.
};

template <std::size_t Count>
struct Addresses {
  unsigned char* at[Count];

  WICK_INLINE float* f32(int index) const { return reinterpret_cast<float*>(at[index]); }
};
using OperandAddresses = Addresses<most_fixed_operands>;

template <FixedKernel Kernel>
void run_plainly(const OperandAddresses& operands);

}  // namespace wick::detail::kernels
