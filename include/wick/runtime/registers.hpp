// The registers and slots in an instance's block: where they are, which shapes they have now, and the steps' tasks,
// which must agree with both.
#pragma once

#include <wick/runtime/linked.hpp>

namespace wick::detail::runtime {

/// A linked step with one instance's addresses.
struct BoundStep {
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
  BoundStep* caller = nullptr;  ///< If it ends a function that was called. Functions do not recurse, so one is enough.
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
  WICK_SMALL StepLayout(const LinkedStep& step, ByteRange& region)
      : data{region.take(Offset{step.places.count} * sizeof(void*), alignof(void*))},
        types{region.take(Offset{step.places.count} * sizeof(void*), alignof(void*))},
        attributes{region.take(!step.dynamic.empty() ? Offset{step.attributes.count} * sizeof(i64) : 0, alignof(i64))},
        seen{region.take(step.is_dynamic ? Offset{step.operand_count} * sizeof(Shape) : 0, alignof(Shape))},
        views{region.take(step.takes_views() ? Offset{step.operand_count} * sizeof(View) : 0, alignof(View))},
        plan{region.take(step.kernel ? step.kernel->plan_bytes : sizeof(std::size_t), 16)} {}
};

class Registers {
 public:
  void* address(const Place& place) const {
    return place.shared ? const_cast<void*>(place.shared) : start_of(place.area) + place.offset;
  }
  View view(const Place& place) const { return {address(place), place.declared->dtype, type_at(place).shape}; }

  Span<unsigned char> bytes(Area area) const {
    return {start_of(area), static_cast<std::size_t>(linked_.area(area).size)};
  }

 protected:
  [[gnu::cold]] Registers(const Linked& linked, unsigned char* block) : linked_{linked}, block_{block} {
    for (const Place& place : linked.places)
      if (place.declared && place.declared->is_dynamic()) (actual_type(place) = *place.declared).labels = 0;
  }

  /// The block starts as zeros, and holds only objects that need no constructor.
  template <class T>
  T* at(Offset offset) const {
    return static_cast<T*>(static_cast<void*>(block_ + offset));
  }

  unsigned char* start_of(Area area) const { return block_ + linked_.area(area).start; }

  Type& actual_type(const Place& place) const { return *at<Type>(place.actual); }
  [[gnu::noinline]] void set_shape(const Place& place, const Shape& shape) {
    if (actual_type(place).shape == shape) return;
    actual_type(place).shape = shape;
    ++shape_changes_;
  }
  const Type& type_at(const Place& place) const {
    return place.declared->is_dynamic() ? actual_type(place) : *place.declared;
  }

  [[gnu::cold]] void bind(BoundStep& step, const LinkedStep& linked, Text& error, const Team& team) {
    ByteRange own{linked.control};
    const StepLayout layout{linked, own};
    void** data = at<void*>(layout.data);
    const Type** types = at<const Type*>(layout.types);
    for (Index index = 0; index < linked.places.count; ++index) {
      const Place& place = linked_.place_of(linked, index);
      data[index] = address(place);
      types[index] = &type_at(place);
    }
    step.kind = linked.kind;
    step.writes_slot = linked.writes_slot;
    step.denormals = linked.denormals;
    step.linked = &linked;
    Task& task = step.task = linked_.task_of(linked, data, types);
    task.plan = block_ + layout.plan;
    task.scratch = start_of(Area::temporaries) + linked.scratch;
    task.thread_scratch = start_of(Area::temporaries) + linked.scratch + linked.thread_scratch;
    task.error = &error;
    task.team = team.size > 1 ? &team : nullptr;
    if (!linked.dynamic.empty()) {
      step.attributes = at<i64>(layout.attributes);
      std::memcpy(step.attributes, task.attributes, linked.attributes.count * sizeof(i64));
      task.attributes = step.attributes;
    }
    if (linked.takes_views()) step.task.plan = at<View>(layout.views);
    else if (linked.is_dynamic) step.seen = at<Shape>(layout.seen);
    else if (linked.kernel) step.run = linked.kernel->prepare(step.task);
    else if (linked.kind == StepKind::copy && data[0] != data[1]) bind_fixed_copy(step, layout);
  }

  /// The quick case of `is_still_prepared`.
  bool is_untouched(const BoundStep& step) const {
    return step.shape_changes == shape_changes_ && step.is_prepared && step.linked->dynamic.empty();
  }

  /// Takes note of the operands' shapes and the dynamic attributes, and says whether the plan holds for them.
  bool is_still_prepared(BoundStep& step) const {
    const LinkedStep& linked = *step.linked;
    const bool may_differ = std::exchange(step.shape_changes, shape_changes_) != shape_changes_;
    for (Index index = 0; may_differ && index < linked.operand_count; ++index) {
      const Shape& shape = step.task.types[index]->shape;
      if (step.seen[index] == shape) continue;
      step.seen[index] = shape;
      step.is_prepared = false;
    }
    bool has_moved = false;
    void* const* size = step.task.data + linked.operand_count + linked.result_count;
    for (const Index index : linked.dynamic) {
      i64 value = 0;
      std::memcpy(&value, *size++, sizeof value);
      has_moved |= std::exchange(step.attributes[index], value) != value;
      if (value > linked_.attributes_of(linked)[index]) step.is_prepared = false;
    }
    if (has_moved && step.is_prepared)
      step.is_prepared = linked.kernel && linked.kernel->adjust && linked.kernel->adjust(step.task);
    return step.is_prepared;
  }

  /// Works out the results' shapes, and checks them and the attributes against the bounds that memory was planned for.
  WICK_SMALL bool prepare(BoundStep& step) {
    const LinkedStep& linked = *step.linked;
    const Task& task = step.task;
    Type results[max_outputs];
    const Rule rule{task.types, task.input_count, task.attributes, task.attribute_count, results, task.error};
    if (!bytecode::infer_verified(*linked.description, rule)) return false;
    for (Index index = 0; index < linked.attributes.count; ++index) {
      const i64 bound = linked_.attributes_of(linked)[index];
      if (task.attributes[index] > bound)
        return task.fail("the size ", task.attributes[index], " is above its bound of ", bound);
    }
    for (Index index = 0; index < linked.result_count; ++index)
      if (!set_type(linked_.place_of(linked, linked.operand_count + index), results[index], *task.error)) return false;
    if (linked.kernel) step.run = linked.kernel->prepare(task);
    step.is_prepared = true;
    return true;
  }

  WICK_COLD static bool refuse_result(const Type& declared, const Type& type, Text& error) {
    error << "the result does not fit: expected " << declared << ", but got " << type;
    return false;
  }

  [[gnu::noinline]] bool set_type(const Place& place, const Type& type, Text& error) {
    if (!place.declared->admits(type)) return refuse_result(*place.declared, type, error);
    if (place.declared->is_dynamic()) set_shape(place, type.shape);
    return true;
  }

  const Linked& linked_;
  unsigned char* block_;

 private:
  /// A copy of a fixed size cannot fail, so it joins the run of kernels around it.
  void bind_fixed_copy(BoundStep& step, const StepLayout& layout) {
    *at<std::size_t>(layout.plan) = static_cast<std::size_t>(capacity_of(step.task.type(0)));
    step.kind = StepKind::kernel;
    step.run = run_fixed_copy;
  }
  static bool run_fixed_copy(const Task& task) {
    std::memcpy(task.data[1], task.data[0], task.get_plan<std::size_t>());
    return true;
  }

  std::uint64_t shape_changes_ = 1;  ///< While it stands still, no step need compare shapes.
};

}  // namespace wick::detail::runtime
