// Pairing a checkpoint's tensors with a module's, and saying all that is wrong when they do not pair.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <wick/eager/eager.hpp>
#include <wick/io/load_options.hpp>
#include <wick/io/nearest.hpp>
#include <wick/io/stored.hpp>
#include <wick/module/visit.hpp>
#include <wick/tensor/pointwise.hpp>

namespace wick::detail::io {

/// A tensor of the file.
struct Offer {
  std::string_view name_in_file;
  const StoredTensor* stored = nullptr;
  bool is_alias = false;  ///< Another offer has the same tensor, and answers for whether it is used.
};

/// Orders tensors by where they lie. Two names are tied weights if neither comes before the other.
struct ByPlace {
  bool operator()(const StoredTensor* a, const StoredTensor* b) const { return place_of(*a) < place_of(*b); }

  static std::tuple<std::string_view, std::size_t, DType, std::vector<i64>, const void*> place_of(
      const StoredTensor& stored) {
    std::vector<i64> layout{stored.type.shape.rank};
    layout.insert(layout.end(), stored.type.shape.begin(), stored.type.shape.end());
    if (stored.strides) layout.insert(layout.end(), stored.strides->begin(), stored.strides->end());
    // A tensor with no bytes to read has no place to share.
    const bool is_alone = !stored.obstacle.empty() || stored.type.bytes() == 0;
    return {stored.source->name(), stored.offset, stored.type.dtype, layout, is_alone ? &stored : nullptr};
  }
};

inline bool is_same_tensor(const StoredTensor& a, const StoredTensor& b) {
  return ByPlace::place_of(a) == ByPlace::place_of(b);
}

/// By the name that the options give them.
using Offers = std::map<std::string, Offer, std::less<>>;

[[noreturn]] inline void refuse_key(const Contents& contents, const std::string& key) {
  if (contents.models.contains(key)) refuse_model(contents, key);
  Text known;
  for (const std::string& name : contents.keys)
    if (name.find('.') == std::string::npos) known.write(known.empty() ? "; the keys with tensors are " : ", ", name);
  if (known.empty() && !contents.tensors.empty()) known.write("; the first is ", contents.tensors.begin()->first);
  contents.source->fail(".key is \"", key, "\", but no tensor is under that key", known);
}

inline std::string start_of_key(const LoadOptions& options) { return options.key.empty() ? "" : options.key + '.'; }

inline Offers offers_of(const Contents& contents, const LoadOptions& options) {
  const std::string entry = start_of_key(options);
  Offers offers;
  const auto add = [&](const Offer& offer) {
    if (!offer.name_in_file.starts_with(entry)) return;
    std::string name{offer.name_in_file.substr(entry.size())};
    if (name.starts_with(options.prefix)) name.erase(0, options.prefix.size());
    if (options.rename) name = options.rename(std::move(name));
    const auto [place, is_new] = offers.try_emplace(name, offer);
    if (!is_new && !is_same_tensor(*place->second.stored, *offer.stored))
      contents.source->fail("the options give ", place->second.name_in_file, " and ", offer.name_in_file,
                            " one name: ", name);
  };
  for (const auto& [name, stored] : contents.tensors) add({name, &stored});
  for (const auto& [name, kept] : contents.aliases) add({name, &contents.tensors.at(kept), true});
  if (offers.empty() && !entry.empty()) refuse_key(contents, options.key);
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

inline bool is_in_checkpoints(const NamedSlot& slot) {
  return slot.kind == MemberKind::parameter || slot.kind == MemberKind::buffer;
}

inline Type type_of_slot(const NamedSlot& slot) { return {slot.member->dtype(), slot.member->shape()}; }

/// Which of the module's tensors gets which of the file's. It borrows its arguments.
class Pairing {
 public:
  Pairing(const std::vector<NamedSlot>& slots, const Contents& contents, const LoadOptions& options)
      : contents_{contents}, options_{options}, unused_{offers_of(contents, options)} {
    std::set<const StoredTensor*, ByPlace> used;
    for (const NamedSlot& slot : slots) {
      if (!is_in_checkpoints(slot)) continue;
      if (const auto offer = unused_.extract(slot.path)) pairs_.emplace_back(&slot, offer.mapped());
      else if (!is_step_counter(slot)) missing_.push_back(&slot);
      else if (!slot.member->is_loaded()) counters_.push_back(&slot);
    }
    for (const auto& [slot, offer] : pairs_) used.insert(offer.stored);
    std::erase_if(unused_, [&](const auto& item) { return item.second.is_alias || used.contains(item.second.stored); });
  }

  /// A line for each problem, then the options that would help. Empty if all is well.
  Text problems() const {
    Text text;
    for (const auto& [slot, offer] : pairs_) describe_misfit(text, *slot, *offer.stored);
    // To load nothing at all is a mistake, whatever the options allow.
    const bool nothing_fits = pairs_.empty() && !missing_.empty();
    const bool lacks = !missing_.empty() && (nothing_fits || !options_.allow_missing);
    const bool exceeds = !unused_.empty() && (nothing_fits || !options_.allow_unused);
    if (lacks) describe_missing(text);
    if (exceeds) describe_unused(text);
    if (!lacks && !exceeds) return text;

    const std::vector<std::string_view> starts = spare_starts();
    for (const std::string_view start : starts) suggest_removing(text, start);
    if (starts.empty() && !missing_.empty()) {
      if (!unused_.empty()) text << "\nIf only the names differ, pass {.rename = function}.";
      if (!contents_.models.empty())
        text.write("\nThe entry ", contents_.models.begin()->first,
                   " is a whole pickled model; save its state_dict().");
    }
    if (nothing_fits) return text;
    if (lacks) text << "\nTo leave the missing tensors as they are, pass {.allow_missing = true}.";
    if (exceeds) text << "\nTo ignore the unused tensors, pass {.allow_unused = true}.";
    return text;
  }

  /// Reads everything before it assigns anything, so that a failed read leaves the module as it was.
  void load() const {
    std::vector<std::pair<TensorMember*, Tensor>> values;
    values.reserve(pairs_.size() + counters_.size());
    // In the file's order, which suits disks and compressed entries. Tied weights are read once and share memory.
    std::map<const StoredTensor*, std::vector<const Pair*>, ByPlace> readers;
    for (const Pair& pair : pairs_) readers[pair.second.stored].push_back(&pair);
    for (const auto& [stored, pairs] : readers) {
      const Tensor original = read_tensor(*stored, pairs.front()->second.name_in_file);
      Tensor value = original;
      for (const Pair* pair : pairs) {
        TensorMember* member = pair->first->member;
        if (value.dtype() != member->dtype()) value = original.to(member->dtype());
        values.emplace_back(member, value);
      }
    }
    for (const NamedSlot* slot : counters_) values.emplace_back(slot->member, zeros_of(type_of_slot(*slot)));
    for (const auto& [member, value] : values) *member = value;
  }

 private:
  using Pair = std::pair<const NamedSlot*, Offer>;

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

  std::vector<std::string_view> missing_names() const {
    std::vector<std::string_view> names;
    names.reserve(missing_.size());
    for (const NamedSlot* slot : missing_) names.emplace_back(slot->path);
    return names;
  }

  void describe_missing(Text& text) const {
    std::vector<std::string_view> names;
    for (const auto& [name, offer] : unused_) names.emplace_back(name);
    NearestName nearest{std::move(names)};
    for (const NamedSlot* slot : missing_) {
      text.write("\n  missing: ", slot->path, " ", type_of_slot(*slot));
      if (const auto name = nearest(slot->path)) text.write("; the nearest unused name is ", *name);
    }
  }

  void describe_unused(Text& text) const {
    NearestName nearest{missing_names()};
    for (const auto& [name, offer] : unused_) {
      text.write("\n  unused: ", name);
      if (offer.stored->obstacle.empty()) text.write(" ", offer.stored->type);
      if (name != offer.name_in_file) text.write(" (", offer.name_in_file, " in the file)");
      if (const auto wanted = nearest(name)) text.write("; the nearest missing name is ", *wanted);
    }
  }

  /// The starts of the file's names whose removal would turn the most unused names into missing ones. A training
  /// checkpoint can have several, such as the model and its moving average, and only the user can choose.
  std::vector<std::string_view> spare_starts() const {
    std::vector<std::string_view> wanted = missing_names();
    std::sort(wanted.begin(), wanted.end());
    std::map<std::string_view, int> votes;
    int most = 0;
    for (const auto& [text, offer] : unused_) {
      const std::string_view name = offer.name_in_file;
      std::size_t dot = name.find('.', start_of_key(options_).size());
      for (; dot != std::string_view::npos; dot = name.find('.', dot + 1))
        if (std::binary_search(wanted.begin(), wanted.end(), name.substr(dot + 1)))
          most = std::max(most, ++votes[name.substr(0, dot + 1)]);
    }
    std::vector<std::string_view> starts;
    for (const auto& [start, count] : votes)
      if (count == most && starts.size() < max_suggestions) starts.push_back(start);
    return starts;
  }

  /// As much of `start` as names a nested dictionary is the key, and the rest is the prefix.
  void suggest_removing(Text& text, std::string_view start) const {
    std::size_t split = start_of_key(options_).size();
    for (std::size_t dot = start.find('.', split); dot != std::string_view::npos; dot = start.find('.', dot + 1))
      if (contents_.keys.contains(start.substr(0, dot))) split = dot + 1;
    const std::string_view prefix = start.substr(split);
    if (split == 0) {
      text.write("\nTo take the extra start off the file's names, pass {.prefix = \"", prefix, "\"}.");
      return;
    }
    text.write("\nTo load one entry of the file, pass {.key = \"", start.substr(0, split - 1), '"');
    if (!prefix.empty()) text.write(", .prefix = \"", prefix, '"');
    text << "}.";
  }

  static constexpr std::size_t max_suggestions = 4;

  const Contents& contents_;
  const LoadOptions& options_;
  Offers unused_;
  std::vector<Pair> pairs_;
  std::vector<const NamedSlot*> missing_;
  std::vector<const NamedSlot*> counters_;  ///< Step counters that have no value from anywhere, and start at zero.
};

}  // namespace wick::detail::io
