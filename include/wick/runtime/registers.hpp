// The registers and slots in an instance's block: where they are, which shapes they have now, and the steps' tasks,
// which must agree with both.
#pragma once

#include <cstring>
#include <memory>
#include <utility>

#include <wick/runtime/step.hpp>

namespace wick::detail::runtime {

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
      if (place.declared && place.declared->is_dynamic())
        *make<Type>(place.actual, 1) = {place.declared->dtype, place.declared->shape};
  }

  template <class T>
  T* make(Offset offset, std::size_t count) const {
    T* items = static_cast<T*>(static_cast<void*>(block_ + offset));
    std::uninitialized_value_construct_n(items, count);
    return items;
  }

  unsigned char* start_of(Area area) const { return block_ + linked_.area(area).start; }
  const Place& port(Index index) const { return linked_.places[linked_.port_places[index]]; }
  const Place& place_of(const LinkedStep& step, Index index) const {
    return linked_.places[linked_.step_places[step.places.first + index]];
  }

  Type& actual_type(const Place& place) const { return *static_cast<Type*>(static_cast<void*>(block_ + place.actual)); }
  void set_shape(const Place& place, const Shape& shape) {
    if (actual_type(place).shape == shape) return;
    actual_type(place).shape = shape;
    ++shape_changes_;
  }
  const Type& type_at(const Place& place) const {
    return place.declared->is_dynamic() ? actual_type(place) : *place.declared;
  }

  [[gnu::cold]] void bind(Step& step, const LinkedStep& linked, Text& error, const Team& team) {
    ByteRange own{linked.control};
    const StepLayout layout{linked, own};
    void** data = make<void*>(layout.data, linked.places.count);
    const Type** types = make<const Type*>(layout.types, linked.places.count);
    for (Index index = 0; index < linked.places.count; ++index) {
      data[index] = address(place_of(linked, index));
      types[index] = &type_at(place_of(linked, index));
    }
    const i64* attributes = linked_.attributes.begin() + linked.attributes.first;
    if (linked.dynamic != 0) {
      step.attributes = make<i64>(layout.attributes, linked.attributes.count);
      std::copy_n(attributes, linked.attributes.count, step.attributes);
      attributes = step.attributes;
    }
    step.kind = linked.kind;
    step.writes_slot = linked.writes_slot;
    step.denormals = linked.denormals;
    step.linked = &linked;
    step.task = {.data = data,
                 .types = types,
                 .plan = block_ + layout.plan,
                 .input_count = static_cast<int>(linked.operand_count),
                 .attribute_count = static_cast<int>(linked.attributes.count),
                 .attributes = attributes,
                 .simd = linked_.simd,
                 .scratch = start_of(Area::temporaries) + linked.scratch,
                 .packed = linked.packed,
                 .frozen = linked.frozen,
                 .error = &error,
                 .thread_scratch = start_of(Area::temporaries) + linked.scratch + linked.thread_scratch,
                 .team = team.size > 1 ? &team : nullptr};
    if (linked.takes_views()) step.task.plan = make<View>(layout.views, linked.operand_count);
    else if (linked.is_dynamic) step.seen = make<Shape>(layout.seen, linked.operand_count);
    else if (linked.kernel) step.run = linked.kernel->prepare(step.task);
    else if (linked.kind == StepKind::copy && data[0] != data[1]) bind_fixed_copy(step, layout);
  }

  /// Takes note of the operands' shapes and the dynamic attributes, and says whether the plan holds for them.
  bool is_still_prepared(Step& step) const {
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
    for (std::uint32_t bits = linked.dynamic; bits != 0; bits &= bits - 1) {
      const auto index = static_cast<Index>(std::countr_zero(bits));
      i64 value = 0;
      std::memcpy(&value, *size++, sizeof value);
      has_moved |= std::exchange(step.attributes[index], value) != value;
      if (value > linked_.attributes[linked.attributes.first + index]) step.is_prepared = false;
    }
    if (has_moved && step.is_prepared)
      step.is_prepared = linked.kernel && linked.kernel->adjust && linked.kernel->adjust(step.task);
    return step.is_prepared;
  }

  /// Works out the results' shapes, and checks them and the attributes against the bounds that memory was planned for.
  WICK_SMALL bool prepare(Step& step) {
    const LinkedStep& linked = *step.linked;
    const Task& task = step.task;
    Type results[max_outputs];
    const Rule rule{task.types, task.input_count, task.attributes, task.attribute_count, results, task.error};
    if (!infer(*linked.description, rule)) return false;
    for (Index index = 0; index < linked.attributes.count; ++index) {
      const i64 bound = linked_.attributes[linked.attributes.first + index];
      if (task.attributes[index] > bound)
        return task.fail("the size ", task.attributes[index], " is above its bound of ", bound);
    }
    for (Index index = 0; index < linked.result_count; ++index)
      if (!set_type(place_of(linked, linked.operand_count + index), results[index], *task.error)) return false;
    if (linked.kernel) step.run = linked.kernel->prepare(task);
    step.is_prepared = true;
    return true;
  }

  bool set_type(const Place& place, const Type& type, Text& error) {
    if (!place.declared->admits(type)) {
      error << "the result does not fit: expected " << *place.declared << ", but got " << type;
      return false;
    }
    if (place.declared->is_dynamic()) set_shape(place, type.shape);
    return true;
  }

  const Linked& linked_;
  unsigned char* block_;

 private:
  /// A copy of a fixed size cannot fail, so it joins the run of kernels around it.
  void bind_fixed_copy(Step& step, const StepLayout& layout) {
    *make<std::size_t>(layout.plan, 1) = step.task.type(0).bytes();
    step.kind = StepKind::kernel;
    step.run = [](const Task& task) {
      std::memcpy(task.data[1], task.data[0], task.get_plan<std::size_t>());
      return true;
    };
  }

  std::uint64_t shape_changes_ = 1;  ///< While it stands still, no step need compare shapes.
};

}  // namespace wick::detail::runtime
