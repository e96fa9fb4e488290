// What kernels do at link time: they say what memory they need, and pack frozen weights once for all instances.
#pragma once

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
    Offset largest = 0;
    for (Index index = 0; linked_.packs_weights && index < step.operand_count && index < 8 * sizeof step.frozen;
         ++index) {
      const Place& operand = linked_.place_of(step, index);
      if (!operand.shared || operand.declared->is_dynamic()) continue;
      step.frozen |= std::uint32_t{1} << index;
      const Offset bytes = capacity_of(*operand.declared);
      if (!step.weight || bytes > largest) step.weight = operand.shared;
      largest = std::max(largest, bytes);
    }
    if (!step.kernel->measure) return 0;
    const Needs needs = step.kernel->measure(task_of(step));
    step.packed_bytes = needs.packed;
    step.held = needs.packed != 0 && step.kernel->pack ? needs.held : 0;
    if (needs.packed != 0 && step.kernel->pack) requests_.push(static_cast<Index>(&step - linked_.steps.data()));
    step.thread_scratch = needs.thread_scratch_start();
    linked_.thread_scratch_bytes = std::max<Offset>(linked_.thread_scratch_bytes, align_up(needs.thread_scratch));
    return needs.all_scratch();
  }

  /// Packs for every step that asked, or returns false if there is no memory.
  ///
  /// A kernel may choose its layout by any attribute or shape. So two uses of a weight share without more ado only if
  /// they agree in everything, and otherwise if packing gives the same bytes.
  [[nodiscard]] bool pack() {
    sort_indices(requests_, this, precedes);
    if (!linked_.packed_weights.reserve(memory_, requests_.size())) return false;
    if (WICK_RELEASES_PAGES && linked_.has_read_file && !count_packers()) return false;
    for (const Index *first = requests_.begin(), *last = first; first != requests_.end(); first = last) {
      const LinkedStep& step = linked_.steps[*first];
      while (last != requests_.end() && linked_.steps[*last].weight == step.weight &&
             linked_.steps[*last].packed_bytes == step.packed_bytes)
        ++last;
      if (!pack_uses(first, last, step.packed_bytes)) return false;
      for (const Index* done = first; WICK_RELEASES_PAGES && linked_.has_read_file && done != last; ++done)
        release_blobs(linked_.steps[*done]);
    }
    return true;
  }

 private:
  /// A new layout of a weight is compared with this many before it, which keeps the time linear.
  static constexpr std::size_t most_layouts = 16;

  /// Fills in `Linked::blob_packers`. A blob can go if it is only ever a whole operand that a packed weight stands in
  /// for.
  bool count_packers() {
    auto& packers = linked_.blob_packers;
    if (!packers.assign(memory_, linked_.image.blobs.size())) return false;
    // The caller's memory is not ours to release, and a host object may have kept the address of a blob.
    const bool may_release = !memory_.is_lent() && linked_.hosts.empty();
    const auto note = [&](Index blob, bool is_held) {
      if (blob != no_index) packers[blob] = is_held && packers[blob] != no_index ? packers[blob] + 1 : no_index;
    };
    for (const LinkedStep& step : linked_.steps) {
      for (Index index = 0; index < step.places.count; ++index) {
        const Place& place = linked_.place_of(step, index);
        note(place.blob, may_release && step.holds(index) && place.blob != no_index &&
                             capacity_of(*place.declared) == linked_.image.blobs[place.blob].size());
      }
    }
    for (const PortMemory& port : linked_.port_memory) note(linked_.places[port.place].blob, false);
    for (const Index member : linked_.live_slots) note(linked_.image.members[member].blob, false);
    return true;
  }

  void release_blobs(const LinkedStep& step) {
    for (Index index = 0; index < step.operand_count; ++index) {
      const Index blob = linked_.place_of(step, index).blob;
      if (step.holds(index) && blob != no_index && linked_.blob_packers[blob] != no_index &&
          --linked_.blob_packers[blob] == 0)
        release_pages(linked_.image.blobs[blob].data(), linked_.image.blobs[blob].size());
    }
  }

  /// For requests with one weight and one size.
  bool pack_uses(const Index* first, const Index* last, std::size_t bytes) {
    auto& layouts = linked_.packed_weights;
    const std::size_t start = layouts.size();
    unsigned char* fresh = nullptr;  // It serves again if its bytes were known already.
    for (const Index* request = first; request != last; ++request) {
      LinkedStep& step = linked_.steps[*request];
      if (request != first && compare(request[-1], *request) == 0) {
        step.packed = linked_.steps[request[-1]].packed;
        continue;
      }
      if (!fresh && !(fresh = memory_.take(bytes))) return false;
      // A kernel may leave gaps, which matter only if the bytes will be compared.
      if (last - first > 1) std::memset(fresh, 0, bytes);
      step.kernel->pack(task_of(step), fresh);
      for (std::size_t at = layouts.size(); !step.packed && at > start && layouts.size() - at < most_layouts;)
        if (std::memcmp(layouts[--at], fresh, bytes) == 0) step.packed = layouts[at];
      if (!step.packed) step.packed = layouts.push(std::exchange(fresh, nullptr));
    }
    if (fresh) memory_.give_back();
    return true;
  }

  /// Valid until the next call. Only frozen operands have data, and dynamic sizes are at their bounds.
  Task task_of(const LinkedStep& step) {
    for (Index index = 0; index < step.operand_count + step.result_count; ++index) {
      data_[index] = const_cast<void*>(linked_.place_of(step, index).shared);
      types_[index] = linked_.place_of(step, index).declared;
    }
    return linked_.task_of(step, data_.data(), types_.data());
  }

  static std::uint64_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

  static bool precedes(const void* self, Index a, Index b) {
    return static_cast<const Packer*>(self)->compare(a, b) < 0;
  }

  /// By weight and need first. One type has one address, unless the image lists it twice, which costs only time.
  int compare(Index first, Index second) const {
    const LinkedStep& a = linked_.steps[first];
    const LinkedStep& b = linked_.steps[second];
    int order = 0;
    const auto then = [&](std::uint64_t x, std::uint64_t y) {
      if (order == 0 && x != y) order = x < y ? -1 : 1;
    };
    then(address(a.weight), address(b.weight));
    then(a.packed_bytes, b.packed_bytes);
    then(address(a.kernel), address(b.kernel));
    then(a.operand_count, b.operand_count);
    then(a.attributes.count, b.attributes.count);
    for (Index index = 0; order == 0 && index < a.operand_count + a.result_count; ++index) {
      then(address(linked_.place_of(a, index).shared), address(linked_.place_of(b, index).shared));
      then(address(linked_.place_of(a, index).declared), address(linked_.place_of(b, index).declared));
    }
    return order != 0
               ? order
               : std::memcmp(linked_.attributes_of(a), linked_.attributes_of(b), a.attributes.count * sizeof(i64));
  }

  Linked& linked_;
  Memory& memory_;
  Array<Index> requests_;  ///< The steps that want to pack.
  Array<void*> data_;
  Array<const Type*> types_;
};

}  // namespace wick::detail::runtime
WICK_END_COMPACT
