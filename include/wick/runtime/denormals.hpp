// Which steps flush denormals. A recurrence that decays ends in them, and many CPUs then run a hundred times slower.
// But flushing changes a value by up to 1e-38, which a logarithm, a quotient or a comparison makes large. So only a
// program with a recurrence flushes, and there only the steps whose results reach no such operator.
#pragma once

#include <wick/ops/table.hpp>
#include <wick/runtime/linked.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

class DenormalAnalysis {
 public:
  explicit DenormalAnalysis(Linked& linked) : linked_{linked} {}

  /// Sets each step's `denormals`, which start as `kept`.
  void run() {
    if (!has_recurrence()) return;
    for (LinkedStep& step : linked_.steps) {
      if (sensitivity(step) == Sensitivity::fills && place(step, 0).declared->shape.rank == 0)
        place(step, 0).exponent = exponent_of(linked_.attributes_of(step)[1]);
      step.denormals = first_choice(step);
    }
    for (int pass = 0; pass < most_passes; ++pass) {
      has_changed_ = false;
      for (LinkedStep* step = linked_.steps.end(); step != linked_.steps.begin();) trace_back(*--step);
      if (!has_changed_) return;
    }
    for (LinkedStep& step : linked_.steps) step.denormals = Denormals::kept;
  }

 private:
  /// Each pass goes back through one more state or loop. Their number is bounded, so that linking takes linear time.
  static constexpr int most_passes = 32;
  /// So is the length of the constants that are searched for large factors. Longer ones are taken for weights.
  static constexpr i64 most_factors = 4096;

  static Sensitivity sensitivity(const LinkedStep& step) {
    if (step.description) return step.description->sensitivity;
    return step.kind == StepKind::host ? Sensitivity::magnifies : Sensitivity::moves;
  }

  static std::int16_t exponent_of(i64 bits) { return static_cast<std::int16_t>(bits >> 52 & 0x7ff); }

  Place& place(const LinkedStep& step, Index index) const { return linked_.place_of(step, index); }
  bool& is_exact(const LinkedStep& step, Index index) const {
    return linked_.places[place(step, index).owner].is_exact;
  }

  bool has_recurrence() const {
    for (const Index member : linked_.live_slots)
      if (const MemberKind kind = linked_.image.members[member].kind;
          (kind == MemberKind::state || kind == MemberKind::buffer) &&
          is_floating(linked_.places[member].declared->dtype))
        return true;
    for (Index index = 0; const LinkedStep& step : linked_.steps) {
      if (sensitivity(step) == Sensitivity::recurs || (step.kind == StepKind::jump && step.target <= index))
        return true;
      ++index;
    }
    return false;
  }

  Denormals first_choice(const LinkedStep& step) const {
    bool has_reals = step.kind == StepKind::host;
    for (Index index = 0; index < step.operand_count + step.result_count; ++index)
      has_reals |= is_floating(place(step, index).declared->dtype);
    if (!has_reals || sensitivity(step) == Sensitivity::moves) return Denormals::either;
    return magnifies(step) ? Denormals::kept : Denormals::flushed;
  }

  bool magnifies(const LinkedStep& step) const {
    const i64* attributes = linked_.attributes_of(step);
    const Sensitivity kind = sensitivity(step);
    if (kind == Sensitivity::converts) return !is_floating(place(step, 1).declared->dtype);
    if (kind == Sensitivity::normalizes) return attributes[0] < std::bit_cast<i64>(0x1p-64);
    if (kind != Sensitivity::chains) return magnifies(step, kind, 0, 1);
    for (Index index = 0; index < step.attributes.count; ++index) {
      const ops::Link link = ops::Link::of(attributes[index]);
      if (magnifies(step, sensitivity_of(operator_of(link)), static_cast<Index>(link.a), static_cast<Index>(link.b)))
        return true;
    }
    return false;
  }

  /// For a function of the step's values `a` and `b`.
  bool magnifies(const LinkedStep& step, Sensitivity kind, Index a, Index b) const {
    if (kind == Sensitivity::scales) return has_large_factor(step, a, false) || has_large_factor(step, b, false);
    if (kind == Sensitivity::divides) return has_large_factor(step, b, true);
    return kind == Sensitivity::magnifies;
  }

  /// True if multiplying or dividing by a value gains over 2^32. A divisor that is not known may. A factor that is not
  /// known counts as moderate, or no gate and no knob would let a recurrence flush.
  bool has_large_factor(const LinkedStep& step, Index value, bool is_divisor) const {
    if (value >= step.operand_count) return is_divisor;
    const auto gains = [&](int exponent) { return is_divisor ? exponent < 1023 - 32 : exponent > 1023 + 32; };
    const Place& operand = place(step, value);
    const DType dtype = operand.declared->dtype;
    const i64 count = operand.declared->shape.numel();
    // A constant in a register of a dynamic type may have fewer elements than that.
    const bool is_known = operand.shared && !operand.declared->is_dynamic();
    if (!is_known || !is_floating(dtype) || count > most_factors) return gains(operand.exponent);
    for (i64 at = 0; at < count; ++at) {
      const double element = dtype == DType::f32 ? double{static_cast<const float*>(operand.shared)[at]}
                                                 : static_cast<const double*>(operand.shared)[at];
      if (gains(exponent_of(std::bit_cast<i64>(element)))) return true;
    }
    return false;
  }

  /// A step keeps denormals if a result must be exact, and then its operands must be exact too.
  void trace_back(LinkedStep& step) {
    bool matters = step.denormals == Denormals::kept;
    for (Index index = 0; index < step.result_count; ++index) matters |= is_exact(step, step.operand_count + index);
    if (!matters) return;
    if (step.denormals == Denormals::flushed) step.denormals = Denormals::kept;
    if (sensitivity(step) == Sensitivity::absorbs) return;
    for (Index index = 0; index < step.operand_count; ++index)
      has_changed_ |= !std::exchange(is_exact(step, index), true);
  }

  Linked& linked_;
  bool has_changed_ = false;
};

}  // namespace wick::detail::runtime
WICK_END_COMPACT
