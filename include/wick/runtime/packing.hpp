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
    const Place* weight = nullptr;
    for (Index index = 0; linked_.packs_weights && index < step.operand_count && index < 8 * sizeof step.frozen;
         ++index) {
      const Place& operand = place(step, index);
      if (!operand.shared || operand.declared->is_dynamic()) continue;
      step.frozen |= std::uint32_t{1} << index;
      if (!weight || capacity_of(*operand.declared) > capacity_of(*weight->declared)) weight = &operand;
    }
    if (!step.kernel->measure) return 0;
    const Needs needs = step.kernel->measure(task_of(step));
    if (needs.packed != 0 && step.kernel->pack)
      requests_.push({&step, needs.packed, weight ? weight->shared : nullptr});
    step.thread_scratch = needs.thread_scratch_start();
    linked_.thread_scratch_bytes = std::max<Offset>(linked_.thread_scratch_bytes, align_up(needs.thread_scratch));
    return needs.all_scratch();
  }

  /// Packs for every step that asked, or returns false if there is no memory.
  ///
  /// A kernel may choose its layout by any attribute or shape. So two uses of a weight share without more ado only if
  /// they agree in everything, and otherwise if packing gives the same bytes.
  [[nodiscard]] bool pack() {
    ranges::sort(requests_, [&](const Request& a, const Request& b) { return std::is_lt(compare(a, b)); });
    if (!linked_.packed_weights.reserve(memory_, requests_.size())) return false;
    for (const Request* first = requests_.begin(); first != requests_.end();) {
      const Request* last = first + 1;
      while (last != requests_.end() && last->weight == first->weight && last->bytes == first->bytes) ++last;
      if (!pack_uses(first, last)) return false;
      first = last;
    }
    return true;
  }

 private:
  struct Request {
    LinkedStep* step = nullptr;
    std::size_t bytes = 0;
    const void* weight = nullptr;  ///< The largest frozen operand.
  };

  /// A new layout of a weight is compared with this many before it, which keeps the time linear.
  static constexpr std::size_t most_layouts = 16;

  /// For requests with one weight and one need.
  bool pack_uses(const Request* first, const Request* last) {
    Array<Block>& layouts = linked_.packed_weights;
    const std::size_t start = layouts.size();
    const std::size_t bytes = first->bytes;
    Block fresh;  // It serves again if its bytes were known already.
    for (const Request* request = first; request != last; ++request) {
      const void*& packed = request->step->packed;
      if (request != first && std::is_eq(compare(request[-1], *request))) {
        packed = request[-1].step->packed;
        continue;
      }
      if (!fresh.data() && !memory_.refill(fresh, bytes, 1, alignment)) return false;
      // A kernel may leave gaps, which matter only if the bytes will be compared.
      if (last - first > 1) std::memset(fresh.data(), 0, bytes);
      request->step->kernel->pack(task_of(*request->step), fresh.data());
      for (std::size_t at = layouts.size(); !packed && at > start && layouts.size() - at < most_layouts;)
        if (std::memcmp(layouts[--at].data(), fresh.data(), bytes) == 0) packed = layouts[at].data();
      if (!packed) packed = layouts.push(std::exchange(fresh, {})).data();
    }
    return true;
  }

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

  /// By weight and need first. One type has one address, unless the image lists it twice, which costs only time.
  std::strong_ordering compare(const Request& first, const Request& second) const {
    const LinkedStep& a = *first.step;
    const LinkedStep& b = *second.step;
    std::strong_ordering order = address(first.weight) <=> address(second.weight);
    const auto then = [&](std::uint64_t x, std::uint64_t y) {
      if (std::is_eq(order)) order = x <=> y;
    };
    then(first.bytes, second.bytes);
    then(address(a.kernel), address(b.kernel));
    then(a.operand_count, b.operand_count);
    then(a.attributes.count, b.attributes.count);
    for (Index index = 0; std::is_eq(order) && index < a.operand_count + a.result_count; ++index) {
      then(address(place(a, index).shared), address(place(b, index).shared));
      then(address(place(a, index).declared), address(place(b, index).declared));
    }
    for (Index index = 0; std::is_eq(order) && index < a.attributes.count; ++index)
      order = linked_.attributes[a.attributes.first + index] <=> linked_.attributes[b.attributes.first + index];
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
