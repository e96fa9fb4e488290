// What kernels do at link time: they say what memory they need, and pack frozen weights once for all instances.
#pragma once

#include <algorithm>
#include <compare>
#include <cstring>

#include <wick/runtime/linked.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

class Packer {
 public:
  /// Unless the program `packs_weights`, kernels are told of no frozen operand, and so read every weight where it is.
  Packer(Linked& linked, Memory& memory) : linked_{linked}, memory_{memory} {}

  /// Makes room for `steps` steps with up to `places` places each, or returns false.
  [[nodiscard]] bool start(std::size_t steps, std::size_t places) {
    return requests_.reserve(memory_, steps) && data_.assign(memory_, places) && types_.assign(memory_, places);
  }

  /// Returns the bytes of scratch that a step's kernel needs, and notes its frozen operands and whether it wants to
  /// pack.
  std::size_t measure(LinkedStep& step) {
    for (Index index = 0; linked_.packs_weights && index < step.operand_count && index < 8 * sizeof step.frozen;
         ++index) {
      const Place& operand = place(step, index);
      if (operand.shared && !operand.declared->is_dynamic()) step.frozen |= std::uint32_t{1} << index;
    }
    if (!step.kernel->measure) return 0;
    const Needs needs = step.kernel->measure(task_of(step));
    if (needs.packed != 0 && step.kernel->pack) requests_.push({&step, needs.packed});
    step.thread_scratch = needs.thread_scratch_start();
    linked_.thread_scratch_bytes = std::max<Offset>(linked_.thread_scratch_bytes, align_up(needs.thread_scratch));
    return needs.all_scratch();
  }

  /// Packs for every step that asked, or returns false if there is no memory.
  ///
  /// A kernel may choose its layout by the other operands' shapes. So two uses of a weight share without more ado only
  /// if those agree too, and otherwise if packing gives the same bytes.
  [[nodiscard]] bool pack() {
    requests_.sort([&](const Request& a, const Request& b) {
      const std::strong_ordering order = compare_weights(a, b);
      return (std::is_eq(order) ? compare_types(*a.step, *b.step) : order) == std::strong_ordering::less;
    });
    if (!linked_.packed_weights.reserve(memory_, requests_.size())) return false;
    const Request* previous = nullptr;
    for (const Request& request : requests_) {
      const bool same_weights = previous && std::is_eq(compare_weights(*previous, request));
      if (!same_weights || std::is_neq(compare_types(*previous->step, *request.step))) {
        Block packed;
        if (!memory_.refill(packed, request.bytes, 1, alignment)) return false;
        // A kernel may leave gaps, which matter only if the bytes will be compared.
        if (same_weights || (&request != &requests_.back() && std::is_eq(compare_weights(request, (&request)[1]))))
          std::memset(packed.data(), 0, request.bytes);
        request.step->kernel->pack(task_of(*request.step), packed.data());
        if (!same_weights || std::memcmp(packed.data(), previous->step->packed, request.bytes) != 0)
          linked_.packed_weights.push(std::move(packed));
      }
      request.step->packed = linked_.packed_weights.back().data();
      previous = &request;
    }
    return true;
  }

 private:
  struct Request {
    LinkedStep* step = nullptr;
    std::size_t bytes = 0;
  };

  const Place& place(const LinkedStep& step, Index index) const {
    return linked_.places[linked_.step_places[step.places.first + index]];
  }

  /// Valid until the next call. Only frozen operands have data, and dynamic sizes are at their bounds.
  Task task_of(const LinkedStep& step) {
    for (Index index = 0; index < step.operand_count + step.result_count; ++index) {
      data_[index] = const_cast<void*>(place(step, index).shared);
      types_[index] = place(step, index).declared;
    }
    return {.data = data_.begin(),
            .types = types_.begin(),
            .input_count = static_cast<int>(step.operand_count),
            .attribute_count = static_cast<int>(step.attributes.count),
            .attributes = linked_.attributes.begin() + step.attributes.first,
            .simd = linked_.simd,
            .frozen = step.frozen};
  }

  static std::uint64_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

  /// Equal for the same kernel, attributes, frozen operands and need.
  std::strong_ordering compare_weights(const Request& first, const Request& second) const {
    const LinkedStep& a = *first.step;
    const LinkedStep& b = *second.step;
    std::strong_ordering order = address(a.kernel) <=> address(b.kernel);
    const auto then = [&](auto x, auto y) {
      if (std::is_eq(order)) order = x <=> y;
    };
    then(first.bytes, second.bytes);
    then(a.frozen, b.frozen);
    then(a.operand_count, b.operand_count);
    then(a.attributes.count, b.attributes.count);
    for (Index index = 0; std::is_eq(order) && index < a.operand_count; ++index)
      then(address(place(a, index).shared), address(place(b, index).shared));
    for (Index index = 0; std::is_eq(order) && index < a.attributes.count; ++index)
      then(linked_.attributes[a.attributes.first + index], linked_.attributes[b.attributes.first + index]);
    return order;
  }

  /// For steps with equal weights. One type has one address, unless the image lists it twice, which costs only time.
  std::strong_ordering compare_types(const LinkedStep& a, const LinkedStep& b) const {
    std::strong_ordering order = a.result_count <=> b.result_count;
    for (Index index = 0; std::is_eq(order) && index < a.operand_count + a.result_count; ++index)
      order = address(place(a, index).declared) <=> address(place(b, index).declared);
    return order;
  }

  Linked& linked_;
  Memory& memory_;
  Array<Request> requests_;
  Array<void*> data_;
  Array<const Type*> types_;
};

}  // namespace wick::detail::runtime
WICK_END_COMPACT
