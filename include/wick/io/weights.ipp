// Pairing a checkpoint's tensors with a module's, and saying all that is wrong when they do not pair.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include <wick/eager/eager.hpp>
#include <wick/io/stored.hpp>
#include <wick/io/weights.hpp>
#include <wick/tensor/pointwise.hpp>

namespace wick::detail {
namespace io {

/// A tensor of the file.
struct Offer {
  std::string_view name_in_file;
  const StoredTensor* stored = nullptr;
};

/// By the name that the options give them.
using Offers = std::map<std::string, Offer, std::less<>>;

inline Offers offers_of(const Contents& contents, const LoadOptions& options) {
  const std::string entry = options.key.empty() ? "" : options.key + '.';
  Offers offers;
  for (const auto& [name_in_file, stored] : contents.tensors) {
    if (!name_in_file.starts_with(entry)) continue;
    std::string name = name_in_file.substr(entry.size());
    if (name.starts_with(options.prefix)) name.erase(0, options.prefix.size());
    if (options.rename) name = options.rename(std::move(name));
    const auto [place, is_new] = offers.try_emplace(name, Offer{name_in_file, &stored});
    if (!is_new)
      contents.source->fail("the options give ", place->second.name_in_file, " and ", name_in_file,
                            " one name: ", name);
  }
  if (offers.empty() && !entry.empty()) {
    contents.source->fail(".key is \"", options.key, "\", but no tensor is under that key",
                          contents.tensors.empty() ? "" : "; the first is " + contents.tensors.begin()->first);
  }
  return offers;
}

/// Floating types round to each other, as in PyTorch. Any other conversion that can change a value is refused.
inline bool converts(DType from, DType to) {
  const auto is_real = [](DType dtype) { return is_floating(dtype) || is_storage_only(dtype); };
  return from == to || (is_real(from) && is_real(to)) ||
         (is_integer(from) && is_integer(to) && size_of(from) < size_of(to));
}

/// Batch norm's count of training steps. Old checkpoints lack it, and PyTorch loads them all the same.
inline bool is_step_counter(const NamedSlot& slot) {
  return slot.kind == MemberKind::buffer && ('.' + slot.path).ends_with(".num_batches_tracked");
}

inline Type type_of_slot(const NamedSlot& slot) { return {slot.member->dtype(), slot.member->shape()}; }

/// Which of the module's tensors gets which of the file's.
class Pairing {
 public:
  Pairing(const std::vector<NamedSlot>& slots, Offers offers) : unused_{std::move(offers)} {
    for (const NamedSlot& slot : slots) {
      if (slot.kind != MemberKind::parameter && slot.kind != MemberKind::buffer) continue;
      if (const auto offer = unused_.extract(slot.path)) pairs_.emplace_back(&slot, offer.mapped());
      else if (!is_step_counter(slot)) missing_.push_back(&slot);
      else if (!slot.member->is_loaded()) counters_.push_back(&slot);
    }
  }

  /// A line for each problem, then the options that would help. Empty if all is well.
  Text problems(const LoadOptions& options) const {
    Text text;
    for (const auto& [slot, offer] : pairs_) describe_misfit(text, *slot, *offer.stored);
    // To load nothing at all is a mistake, whatever the options allow.
    const bool nothing_fits = pairs_.empty() && !missing_.empty();
    const bool lacks = !missing_.empty() && (nothing_fits || !options.allow_missing);
    const bool exceeds = !unused_.empty() && (nothing_fits || !options.allow_unused);
    if (lacks)
      for (const NamedSlot* slot : missing_) text.write("\n  missing: ", slot->path, " ", type_of_slot(*slot));
    if (exceeds)
      for (const auto& [name, offer] : unused_) describe_unused(text, name, offer);
    if (!lacks && !exceeds) return text;

    if (const std::string_view prefix = spare_prefix(); !prefix.empty())
      text.write("\nTo take the extra start off the file's names, pass {.prefix = \"", options.prefix, prefix, "\"}.");
    else if (!missing_.empty() && !unused_.empty()) text << "\nIf only the names differ, pass {.rename = function}.";
    if (nothing_fits) return text;
    if (lacks) text << "\nTo leave the missing tensors as they are, pass {.allow_missing = true}.";
    if (exceeds) text << "\nTo ignore the unused tensors, pass {.allow_unused = true}.";
    return text;
  }

  /// Reads everything before it assigns anything, so that a failed read leaves the module as it was.
  void load() const {
    std::vector<std::pair<TensorMember*, Tensor>> values;
    values.reserve(pairs_.size() + counters_.size());
    for (const auto& [slot, offer] : pairs_)
      values.emplace_back(slot->member, read_tensor(*offer.stored, offer.name_in_file).to(slot->member->dtype()));
    for (const NamedSlot* slot : counters_) values.emplace_back(slot->member, zeros_of(type_of_slot(*slot)));
    for (const auto& [member, value] : values) *member = value;
  }

 private:
  static Tensor zeros_of(const Type& type) {
    const Ref<Storage> storage = allocate(type);
    std::memset(storage->data(), 0, type.bytes());
    return make_tensor(type, storage);
  }

  static void describe_misfit(Text& text, const NamedSlot& slot, const StoredTensor& stored) {
    const Type wanted = type_of_slot(slot);
    const bool same_shape = stored.type.shape == wanted.shape;
    if (!stored.obstacle.empty()) {
      text.write("\n  unreadable: ", slot.path, " ", stored.obstacle);
    } else if (!same_shape || !converts(stored.type.dtype, wanted.dtype)) {
      text.write("\n  wrong ", same_shape ? "type" : "shape", ": ", slot.path, " is ", stored.type, " in the file and ",
                 wanted, " in the module");
    }
  }

  static void describe_unused(Text& text, std::string_view name, const Offer& offer) {
    text.write("\n  unused: ", name);
    if (offer.stored->obstacle.empty()) text.write(" ", offer.stored->type);
    if (name != offer.name_in_file) text.write(" (", offer.name_in_file, " in the file)");
  }

  /// The start whose removal would turn the most unused names into missing ones, if any would.
  std::string_view spare_prefix() const {
    std::vector<std::string_view> wanted;
    wanted.reserve(missing_.size());
    for (const NamedSlot* slot : missing_) wanted.emplace_back(slot->path);
    std::sort(wanted.begin(), wanted.end());

    std::map<std::string_view, int> votes;
    for (const auto& [text, offer] : unused_) {
      const std::string_view name = text;
      for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1))
        if (std::binary_search(wanted.begin(), wanted.end(), name.substr(dot + 1))) ++votes[name.substr(0, dot + 1)];
    }
    const auto best =
        std::max_element(votes.begin(), votes.end(), [](auto& a, auto& b) { return a.second < b.second; });
    return best == votes.end() ? std::string_view{} : best->first;
  }

  Offers unused_;
  std::vector<std::pair<const NamedSlot*, Offer>> pairs_;
  std::vector<const NamedSlot*> missing_;
  std::vector<const NamedSlot*> counters_;  ///< Step counters that have no value from anywhere, and start at zero.
};

}  // namespace io

WICK_DECL void load_slots(const std::vector<NamedSlot>& slots, const Checkpoint& checkpoint,
                          const LoadOptions& options) {
  const io::Contents& contents = contents_of(checkpoint);
  const io::Pairing pairing{slots, io::offers_of(contents, options)};
  if (const Text problems = pairing.problems(options); !problems.empty())
    contents.source->fail("the checkpoint does not fit the module, so nothing was loaded:", problems);
  pairing.load();
}

}  // namespace wick::detail
