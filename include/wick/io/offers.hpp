// What a checkpoint offers to a module, under the names that the options give.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <wick/io/load_options.hpp>
#include <wick/io/stored.hpp>

namespace wick::detail::io {

/// A value for one member: a tensor of the file, a number, or what is computed from several tensors.
struct Offer {
  std::string_view name_in_file{};
  Type type{};
  std::string obstacle{};  ///< Why there is no value, if there is none.
  std::function<Tensor()> read{};
  std::vector<const StoredTensor*> sources{};  ///< What `read` reads. A number has none.
  bool is_optional = false;                    ///< No member need take it: it is a number, or a tensor's second name.

  /// The tensor of the file, if the offer is just that.
  const StoredTensor* stored() const { return sources.size() == 1 ? sources[0] : nullptr; }
};

/// By the module's names.
using Offers = std::map<std::string, Offer, std::less<>>;

inline Offer offer_of(std::string_view name, const StoredTensor& stored) {
  return {name, stored.type, stored.obstacle, [name, &stored] { return read_tensor(stored, name); }, {&stored}};
}

inline Offer offer_of(std::string_view name, const StoredNumber& number, const Type& type) {
  return {name, type, number.obstacle, [type, value = number.value] { return make_filled(type, value); }, {}, true};
}

inline bool has_name_starting(const Offers& offers, const std::string& start) {
  const auto first = offers.lower_bound(start);
  return first != offers.end() && first->first.starts_with(start);
}

/// Orders tensors by where they lie. Two names are tied weights if neither comes before the other.
struct ByPlace {
  bool operator()(const StoredTensor* a, const StoredTensor* b) const { return place_of(*a) < place_of(*b); }

  static std::tuple<std::string_view, std::size_t, DType, std::vector<i64>, bool, const void*> place_of(
      const StoredTensor& stored) {
    std::vector<i64> layout{stored.type.shape.rank};
    layout.insert(layout.end(), stored.type.shape.begin(), stored.type.shape.end());
    if (stored.strides) layout.insert(layout.end(), stored.strides->begin(), stored.strides->end());
    // A tensor with no bytes to read has no place to share.
    const void* alone = !stored.obstacle.empty() || stored.type.bytes() == 0 ? &stored : nullptr;
    return {stored.source->name(), stored.offset, stored.type.dtype, layout, stored.is_negated, alone};
  }
};

inline bool is_same_tensor(const Offer& a, const Offer& b) {
  return a.stored() && b.stored() && ByPlace::place_of(*a.stored()) == ByPlace::place_of(*b.stored());
}

[[noreturn]] inline void refuse_key(const Contents& contents, const std::string& key) {
  if (contents.models.contains(key)) refuse_model(contents, key);
  Text known;
  for (const std::string& name : contents.keys)
    if (name.find('.') == std::string::npos) known.write(known.empty() ? "; the keys with tensors are " : ", ", name);
  if (known.empty() && !contents.tensors.empty()) known.write("; the first is ", contents.tensors.begin()->first);
  contents.source->fail(".key is \"", key, "\", but no tensor is under that key", known);
}

inline std::string start_of_key(const LoadOptions& options) { return options.key.empty() ? "" : options.key + '.'; }

/// None for a name outside the entry that `key` chooses.
inline std::optional<std::string> name_in_module(std::string_view name_in_file, const LoadOptions& options) {
  const std::string entry = start_of_key(options);
  if (!name_in_file.starts_with(entry)) return std::nullopt;
  std::string name{name_in_file.substr(entry.size())};
  if (name.starts_with(options.prefix)) name.erase(0, options.prefix.size());
  return options.rename ? options.rename(std::move(name)) : name;
}

/// Removes the text up to the first dot, and that dot, and gives the text.
inline std::string_view take_step(std::string_view& name) {
  const std::string_view step = name.substr(0, name.find('.'));
  name.remove_prefix(std::min(step.size() + 1, name.size()));
  return step;
}

/// Whether `name` is the pattern or lies below it. A step `*` stands for any one step.
inline bool covers(std::string_view pattern, std::string_view name) {
  do {
    if (name.empty()) return false;
    const std::string_view wanted = take_step(pattern);
    if (take_step(name) != wanted && wanted != "*") return false;
  } while (!pattern.empty());
  return true;
}

inline bool is_covered(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return covers(pattern, name); });
}

/// They borrow `contents`.
inline Offers offers_of(const Contents& contents, const LoadOptions& options) {
  Offers offers;
  const auto add = [&](const Offer& offer) {
    const std::optional<std::string> name = name_in_module(offer.name_in_file, options);
    if (!name) return;
    const auto [place, is_new] = offers.try_emplace(*name, offer);
    if (is_new || is_same_tensor(place->second, offer)) return;
    // Two numbers with one name are an error only for a member that wants one of them.
    if (offer.stored())
      contents.source->fail("the options give ", place->second.name_in_file, " and ", offer.name_in_file,
                            " one name: ", *name);
    if (!place->second.stored())
      place->second.obstacle = "is the name that the options give to " + std::string{offer.name_in_file} + " and " +
                               std::string{place->second.name_in_file};
  };
  for (const auto& [name, stored] : contents.tensors) add(offer_of(name, stored));
  for (const auto& [name, kept] : contents.aliases) {
    Offer alias = offer_of(name, contents.tensors.at(kept));
    alias.is_optional = true;
    add(alias);
  }
  for (const auto& [name, number] : contents.numbers) add(offer_of(name, number, {number.value.dtype}));
  if (offers.empty() && !options.key.empty()) refuse_key(contents, options.key);
  return offers;
}

}  // namespace wick::detail::io
