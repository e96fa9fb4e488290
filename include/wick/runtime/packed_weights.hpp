// Holding each weight once. A loaded program keeps only the packed form, from which the file's can be restored, and
// programs of one module can share theirs.
#pragma once

#include <bit>
#include <cstring>

#include <wick/core/hash_index.hpp>
#include <wick/core/list.hpp>
#include <wick/platform/float_mode.hpp>
#include <wick/runtime/linked.hpp>

namespace wick::detail::runtime {

/// Writes an operand again that a step's packed weight holds. Packing the numbers of its elements tells where each
/// went.
WICK_LAZY void unpack(const Linked& linked, const LinkedStep& step, Index operand) {
  constexpr std::uint32_t first_number = 1U << 23;  // As an f32, it is the least that is normal.
  const Place& place = linked.place_of(step, operand);
  List<std::uint32_t> numbers(static_cast<std::size_t>(place.declared->shape.numel()));
  for (std::uint32_t next = first_number; std::uint32_t& number : numbers) number = next++;

  Offset largest = 0;
  List<const Type*> types;
  for (Index index = 0; index < step.operand_count + step.result_count; ++index) {
    types.push_back(linked.place_of(step, index).declared);
    if (index != operand && linked.place_of(step, index).shared)
      largest = std::max(largest, capacity_of(*types.back()));
  }
  List<std::uint64_t> zeros(static_cast<std::size_t>(largest) / 8 + 1);
  List<void*> data(types.size(), zeros.data());
  data[operand] = numbers.data();

  List<unsigned char> room(step.packed_bytes + alignment);
  unsigned char* const probe = room.data() + (0 - reinterpret_cast<std::uintptr_t>(room.data())) % alignment;
  step.kernel->pack(linked.task_of(step, data.data(), types.data()), probe);
  auto* const elements = static_cast<unsigned char*>(const_cast<void*>(place.shared));
  for (std::size_t at = 0; at + sizeof(float) <= step.packed_bytes; at += sizeof(float)) {
    std::uint32_t number = 0;
    std::memcpy(&number, probe + at, sizeof number);
    if (const std::size_t index = number - first_number; index < numbers.size())
      std::memcpy(elements + index * sizeof(float), static_cast<const char*>(step.packed) + at, sizeof(float));
  }
}

/// The image, with the bytes of every blob. No instance reads those that it restores, so they may run meanwhile.
WICK_LAZY const bytecode::Image& whole_image(const Linked& linked) {
  if (!WICK_RELEASES_PAGES || linked.blob_packers.empty()) return linked.image;
  struct Lock {
    bool* is_taken;
    ~Lock() { __atomic_clear(is_taken, __ATOMIC_RELEASE); }
  };
  while (__atomic_test_and_set(&linked.is_restoring, __ATOMIC_ACQUIRE)) continue;
  const Lock lock{&linked.is_restoring};
  const FloatMode mode;
  for (const LinkedStep& step : linked.steps) {
    for (Index index = 0; index < step.operand_count; ++index) {
      if (!step.holds(index) || linked.place_of(step, index).blob == no_index) continue;
      auto& packers = const_cast<Index&>(linked.blob_packers[linked.place_of(step, index).blob]);
      if (packers == 0) unpack(linked, step, index);
      packers = no_index;
    }
  }
  return linked.image;
}

/// Frees those packed weights of a new program that `lender` has too, and uses its. False if there are none. Nothing
/// else may refer to the program yet, and its memory must be on the heap.
WICK_LAZY bool share_packed_weights(const Program& program, const Program& lender) {
  const auto hash_of = [](const LinkedStep& step) {
    const std::size_t start = std::min<std::size_t>(step.packed_bytes, 256);
    return std::hash<std::string_view>{}({static_cast<const char*>(step.packed), start}) + step.packed_bytes;
  };
  const Linked& other = linked_of(lender);
  HashIndex offered;
  for (int index = 0; const LinkedStep& step : other.steps) {
    if (step.packed) offered.insert(hash_of(step), index);
    ++index;
  }
  auto& linked = const_cast<Linked&>(linked_of(program));
  HashIndex spare;  // By address.
  bool shares = false;
  for (LinkedStep& step : linked.steps) {
    const auto is_same = [&](int index) {
      const LinkedStep& theirs = other.steps[static_cast<std::size_t>(index)];
      return theirs.packed_bytes == step.packed_bytes &&
             std::memcmp(theirs.packed, step.packed, step.packed_bytes) == 0;
    };
    const int found = step.packed ? offered.find(hash_of(step), is_same) : -1;
    if (found < 0) continue;
    spare.insert(reinterpret_cast<std::uintptr_t>(step.packed), 0);
    step.packed = other.steps[static_cast<std::size_t>(found)].packed;
    shares = true;
  }
  if (!shares) return false;
  linked.lender = Ref<Shared>::share(const_cast<Linked*>(&other));
  for (bytecode::Block** link = &linked.blocks; *link;) {
    bytecode::Block* const block = *link;
    if (spare.find(reinterpret_cast<std::uintptr_t>(block->data)) >= 0)
      bytecode::free_blocks(block, *link = block->previous);
    else link = &block->previous;
  }
  return true;
}

}  // namespace wick::detail::runtime
