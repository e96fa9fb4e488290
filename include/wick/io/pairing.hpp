// Pairing what a checkpoint offers with a module's members, and loading the pairs.
#pragma once

#include <wick/io/optimizer_state.hpp>
#include <wick/io/reparametrization.hpp>
#include <wick/tensor/inspect.hpp>

namespace wick::detail::io {

inline bool is_real(DType dtype) { return is_floating(dtype) || is_storage_only(dtype); }

/// Floating types round to each other, as in PyTorch. Anything becomes an integer or a bool if no value changes, which
/// can take reading it. A tensor of integers never becomes a real one, since it is likely to be quantised.
inline bool converts(const Offer& offer, std::string_view path, DType to) {
  const DType from = offer.type.dtype;
  if (from == to) return true;
  if (is_real(to)) return is_real(from) || offer.terms.empty();
  const Tensor wide = read_offer(offer, path).to(is_real(from) ? DType::f64 : DType::i64);
  return equal(wide.to(to).to(wide.dtype()), wide);
}

/// PyTorch saved a scalar as a vector of one element before 0.4, and still loads that.
inline bool fits(const Shape& offered, const Shape& wanted) {
  return offered == wanted || (wanted.rank == 0 && offered == Shape{1});
}

/// Batch norm's count of training steps. Old checkpoints lack it, and PyTorch loads them all the same.
inline bool is_step_counter(const NamedSlot& slot) {
  return slot.kind == MemberKind::buffer && joined('.', slot.path).ends_with(".num_batches_tracked");
}

inline Type type_of_slot(const NamedSlot& slot) { return content_of(*slot.member).type; }

/// Which of the module's members gets which offer, and what is left over. It borrows the module and `contents`.
class Pairing {
 public:
  struct Pair {
    NamedSlot slot;
    Offer offer;
  };

  List<Pair> pairs;
  List<NamedSlot> missing;
  Offers unused;
  /// A line for each offer that its member cannot take.
  Text misfits;

  Pairing(const Tree& tree, const Contents& contents, const LoadOptions& options)
      : unused{offers_of(contents, options)} {
    adapt_optimizers(unused, tree.type, contents, options);
    for (const NamedSlot& slot : slots_of(tree))
      if (slot.kind != MemberKind::state && !is_covered(options.skip, slot.path))
        pair(slot, find_offer(unused, slot.path));
    if (!contents.optimizers.empty()) compare_constants(tree.type, options);

    List<const StoredTensor*> used;
    for (const Pair& each : pairs)
      for (const Term& term : each.offer.terms) used.push_back(term.stored);
    ranges::sort(used, [](const StoredTensor* a, const StoredTensor* b) { return compare_places(*a, *b) < 0; });
    const auto is_used = [&used](const StoredTensor& stored) {
      const auto* found =
          ranges::partition_point(used, [&](const StoredTensor* other) { return compare_places(*other, stored) < 0; });
      return found != used.end() && compare_places(**found, stored) == 0;
    };
    unused.erase_if([&](const Offers::Entry& entry) {
      return entry.value.is_optional || is_used(*entry.value.stored()) || is_covered(options.skip, entry.name);
    });
  }

  /// Reads everything before it assigns anything, so that a failed read leaves the module as it was.
  void load() const {
    // In the file's order, which suits disks and compressed entries. Tied weights are read once and share memory.
    List<const Pair*> in_order;
    for (const Pair& each : pairs) in_order.push_back(&each);
    ranges::sort(in_order, [](const Pair* a, const Pair* b) {
      return b->offer.stored() && (!a->offer.stored() || compare_places(*a->offer.stored(), *b->offer.stored()) < 0);
    });
    List<Tensor> values;
    Tensor original;
    Tensor converted;
    for (const Pair* previous = nullptr; const Pair* next : in_order) {
      const Type type = type_of_slot(next->slot);
      if (!previous || !is_same_tensor(previous->offer, next->offer))
        converted = original = read_offer(next->offer, next->slot.path);
      if (converted.dtype() != type.dtype) converted = original.to(type.dtype);
      values.push_back(make_tensor(type, Ref<Storage>::share(&content_of(converted).storage())));
      previous = next;
    }
    for (std::size_t index = 0; index < values.size(); ++index) {
      const NamedSlot* slot = &in_order[index]->slot;
      const Tensor& value = values[index];
      if (slot->kind == MemberKind::attribute)
        set_start(*slot->member, Number::read(value.view().data(), value.dtype()));
      else *slot->member = value;
    }
  }

 private:
  void pair(const NamedSlot& slot, const std::optional<Offer>& offer) {
    const Type wanted = type_of_slot(slot);
    // An attribute always has a value, and neither PyTorch nor wick 0.1 saved any.
    const bool is_optional = slot.kind == MemberKind::attribute || is_step_counter(slot);
    if (offer) {
      pairs.push_back({slot, *offer});
      const bool has_shape = fits(offer->type.shape, wanted.shape);
      if (!offer->obstacle.empty()) misfits.write("\n  unreadable: ", slot.path, " ", offer->obstacle);
      else if (!has_shape || !converts(*offer, slot.path, wanted.dtype))
        misfits.write("\n  wrong ", has_shape ? "type" : "shape", ": ", slot.path, " is ", offer->type,
                      " in the file and ", wanted, " in the module");
    } else if (!is_optional) {
      missing.push_back(slot);
    } else if (is_step_counter(slot) && !slot.member->is_loaded()) {
      pairs.push_back({slot, offer_of({}, StoredNumber{}, wanted)});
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
        misfits.write("\n  wrong value: ", path, " is ", theirs, " in the file and ", ours,
                      " in the module; construct it with the file's, or name it in .skip");
    }
  }
};

}  // namespace wick::detail::io
