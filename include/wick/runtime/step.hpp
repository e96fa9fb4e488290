// A step as one instance holds it, and the memory that it has to itself.
#pragma once

#include <wick/runtime/linked.hpp>

namespace wick::detail::runtime {

/// A linked step with one instance's addresses.
struct Step {
  StepKind kind = StepKind::finish;
  bool is_prepared = false;
  bool writes_slot = false;
  Denormals denormals = Denormals::kept;
  Run run = nullptr;
  Task task;
  const LinkedStep* linked = nullptr;
  i64* attributes = nullptr;        ///< The task's, if any is dynamic.
  Shape* seen = nullptr;            ///< If the step is dynamic: the operands' shapes when it last ran.
  std::uint64_t shape_changes = 0;  ///< The machine's count of them at that time.
  Step* caller = nullptr;  ///< If it ends a function that was called. Functions do not recurse, so one is enough.
};

/// Where the parts of a step's own memory are.
struct StepLayout {
  Offset data;
  Offset types;
  Offset attributes;
  Offset seen;
  Offset views;
  Offset plan;  ///< A kernel's, or the length of a copy.

  /// Takes them from `region`.
  [[gnu::cold]] StepLayout(const LinkedStep& step, ByteRange& region)
      : data{region.take(Offset{step.places.count} * sizeof(void*), alignof(void*))},
        types{region.take(Offset{step.places.count} * sizeof(void*), alignof(void*))},
        attributes{region.take(step.dynamic != 0 ? Offset{step.attributes.count} * sizeof(i64) : 0, alignof(i64))},
        seen{region.take(step.is_dynamic ? Offset{step.operand_count} * sizeof(Shape) : 0, alignof(Shape))},
        views{region.take(step.takes_views() ? Offset{step.operand_count} * sizeof(View) : 0, alignof(View))},
        plan{region.take(step.kernel ? step.kernel->plan_bytes : sizeof(std::size_t), 16)} {}
};

}  // namespace wick::detail::runtime
