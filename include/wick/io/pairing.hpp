// Pairing what a checkpoint offers with a module's members, and loading the pairs.
#pragma once

#include <wick/core/parameter_state.hpp>
#include <wick/io/optimizer_state.hpp>
#include <wick/io/reparametrization.hpp>
#include <wick/tensor/shared_zeros.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

inline bool is_real(DType dtype) { return is_floating(dtype) || is_storage_only(dtype); }

/// Floating types round to each other, as in PyTorch. Anything becomes an integer or a bool if no value changes, which
/// can take reading it. A tensor of integers never becomes a real one, since it is likely to be quantised.
inline bool converts(const Offer& offer, std::string_view path, DType to) {
  const DType from = offer.type.dtype;
  if (from == to) return true;
  if (is_real(to)) return is_real(from) || offer.terms().empty();
  const DType wide = is_real(from) ? DType::f64 : DType::i64;
  const Tensor before = cast(read_offer(offer, path), wide, {});
  const Tensor after = cast(cast(before, to, {}), wide, {});
  // Comparing the bits here brings no kernel. Only zeros are equal with other bits, and no NaN has come back.
  const std::uint64_t sign = is_real(from) ? std::uint64_t{1} << 63 : 0;
  const unsigned char* const sides[] = {content_of(before).storage().data(), content_of(after).storage().data()};
  for (std::size_t at = 0, end = content_of(before).type.bytes(); at < end; at += 8) {
    std::uint64_t bits[2];
    std::memcpy(&bits[0], sides[0] + at, 8);
    std::memcpy(&bits[1], sides[1] + at, 8);
    if (bits[0] != bits[1] && (bits[0] | bits[1]) != sign) return false;
  }
  return true;
}

/// PyTorch saved a scalar as a vector of one element before 0.4, and still loads that.
inline bool fits(const Shape& offered, const Shape& wanted) {
  return offered == wanted || (wanted.rank == 0 && offered == Shape{1});
}

/// Batch norm's count of training steps. Old checkpoints lack it, and PyTorch loads them all the same.
inline bool is_step_counter(const NamedSlot& slot) {
  const std::string_view path = slot.path;
  return slot.kind == MemberKind::buffer && path.substr(path.rfind('.') + 1) == "num_batches_tracked";
}

inline const Type& type_of_slot(const NamedSlot& slot) { return content_of(*slot.member).type; }

/// Whether the offer says that an optimiser's state is all zeros.
inline bool is_unused_state(const NamedSlot& slot, const Offer& offer) {
  return offer.terms().empty() && offer.obstacle.empty() && offer.number.bits == 0 &&
         !parameter_state_of(slot.path, slot.kind).empty();
}

/// Which of the module's members gets which offer, and what is left over. It borrows the module and `contents`.
class Pairing {
 public:
  struct Pair {
    const NamedSlot* slot;
    Offer offer;
  };

  const List<NamedSlot> slots;
  List<Pair> pairs;
  Positions missing;  ///< In `slots`.
  Offers unused;
  /// A line for each offer that its member cannot take.
  Text misfits;

  Pairing(const Tree& tree, const Contents& contents, const LoadOptions& options)
      : slots(slots_of(tree)), unused{contents, options} {
    adapt_optimizers(unused, tree.type, contents, options);
    for (const NamedSlot& slot : slots)
      if (slot.kind != MemberKind::state && !is_covered(options.skip, slot.path))
        pair(slot, find_offer(unused, slot.path));
    if (!contents.optimizers.empty()) compare_constants(tree.type, options);

    List<const StoredTensor*> used;
    for (const Pair& each : pairs)
      for (const Term& term : each.offer.terms()) used.push_back(term.stored);
    const auto precedes = [&](std::size_t a, std::size_t b) { return compare_places(*used[a], *used[b]) < 0; };
    const Positions order = sorted_positions(used.size(), precedes);
    const auto is_used = [&](const StoredTensor& stored) {
      const auto* found =
          ranges::partition_point(order, [&](std::size_t at) { return compare_places(*used[at], stored) < 0; });
      return found != order.end() && compare_places(*used[*found], stored) == 0;
    };
    unused.erase_if([&](const Offers::Entry& entry) {
      return entry.value.is_optional || is_used(*entry.value.stored()) || is_covered(options.skip, entry.name);
    });
  }

  /// Reads everything before it assigns anything, so that a failed read leaves the module as it was.
  void load() const {
    // In the file's order, which suits disks and compressed entries. Tied weights are read once and share memory.
    const Positions order = sorted_positions(pairs.size(), [&](std::size_t a, std::size_t b) {
      const StoredTensor* first = pairs[a].offer.stored();
      const StoredTensor* second = pairs[b].offer.stored();
      return second && (!first || compare_places(*first, *second) < 0);
    });
    std::size_t largest = 0;
    for (const auto& [slot, offer] : pairs)
      if (is_unused_state(*slot, offer)) largest = std::max(largest, offer.type.bytes());
    const SharedZeros<> zeros{largest};
    Pool<Tensor> values;
    Tensor original;
    Tensor converted;
    for (const Offer* previous = nullptr; const std::size_t next : order) {
      const auto& [slot, offer] = pairs[next];
      const Type& type = type_of_slot(*slot);
      if (is_unused_state(*slot, offer)) converted = original = zeros(type);
      else if (!previous || !is_same_tensor(*previous, offer)) converted = original = read_offer(offer, slot->path);
      if (content_of(converted).type.dtype != type.dtype) converted = cast(original, type.dtype, {});
      values.push(make_tensor(type, Ref<Storage>::share(&content_of(converted).storage())));
      previous = &offer;
    }
    for (const std::size_t* next = order.begin(); const Tensor& value : values) {
      const NamedSlot& slot = *pairs[*next++].slot;
      if (slot.kind == MemberKind::attribute)
        set_start(*slot.member, Number::read(content_of(value).storage().data(), type_of_slot(slot).dtype));
      else *slot.member = value;
    }
  }

 private:
  void pair(const NamedSlot& slot, const std::optional<Offer>& offer) {
    const Type& wanted = type_of_slot(slot);
    // An attribute always has a value, and PyTorch saves none.
    const bool is_optional = slot.kind == MemberKind::attribute || is_step_counter(slot);
    if (offer && is_unused_state(slot, *offer)) {
      pairs.push_back({&slot, offer_of({}, wanted)});
    } else if (offer) {
      pairs.push_back({&slot, *offer});
      const bool has_shape = fits(offer->type.shape, wanted.shape);
      if (!offer->obstacle.empty()) misfits << "\n  unreadable: " << slot.path << " " << offer->obstacle;
      else if (!has_shape || !converts(*offer, slot.path, wanted.dtype))
        misfits << "\n  wrong " << (has_shape ? "type" : "shape") << ": " << slot.path << " is " << offer->type
                << " in the file and " << wanted << " in the module";
    } else if (!is_optional) {
      missing.push_back(static_cast<std::size_t>(&slot - slots.data()));
    } else if (is_step_counter(slot) && !slot.member->is_loaded()) {
      pairs.push_back({&slot, offer_of({}, wanted)});
    }
  }

  /// PyTorch's optimisers take their options from the file. wick's are constants, so they must agree with it.
  void compare_constants(const ConcreteType& type, const LoadOptions& options) {
    for (int member = 0; member < type.members.size(); ++member) {
      const MemberRecord& record = type.members[member];
      if (record.kind != MemberKind::constant || record.form != MemberRecord::Form::number) continue;
      const Text path = type.path(member);
      const Offer* found = unused.find(path.view());
      if (!found || found->stored() || is_covered(options.skip, path.view())) continue;
      const auto theirs = found->number.as<double>();
      const double ours =
          record.type.dtype == DType::f64 ? std::bit_cast<double>(record.bits) : static_cast<double>(record.bits);
      if (theirs != ours)
        misfits << "\n  wrong value: " << path << " is " << theirs << " in the file and " << ours
                << " in the module; construct it with the file's, or name it in .skip";
    }
  }
};

}  // namespace wick::detail::io
WICK_END_COMPACT
