// What a checkpoint offers to a module, under the names that the options give.
#pragma once

#include <algorithm>

#include <wick/io/load_options.hpp>
#include <wick/io/stored.hpp>

namespace wick::detail::io {

/// A tensor of the file, under one of its names.
struct Term {
  std::string_view name{};
  const StoredTensor* stored = nullptr;
  bool is_mask = false;  ///< It multiplies the term before it.
};

/// A value for one member: a tensor of the file, a number, or what is computed from several tensors.
struct Offer {
  enum class Formula : std::uint8_t { none, weight_norm, spectral_norm };

  std::string_view name_in_file{};
  Type type{};
  std::string obstacle{};  ///< Why there is no value, if there is none.
  List<Term> terms{};      ///< A number has none.
  Number number{};
  bool is_optional = false;  ///< No member need take it: it is a number, or a tensor's second name.
  Formula formula = Formula::none;

  /// The tensor of the file, if the offer is just that.
  const StoredTensor* stored() const { return terms.size() == 1 ? terms[0].stored : nullptr; }
};

/// By the module's names.
using Offers = NameMap<Offer>;

[[gnu::noinline]] inline Offer offer_of(std::string_view name, const StoredTensor& stored) {
  return {name, stored.type, stored.obstacle, {{name, &stored}}};
}

[[gnu::noinline]] inline Offer offer_of(std::string_view name, const StoredNumber& number, const Type& type) {
  return {name, type, number.obstacle, {}, number.value, true};
}

/// Orders tensors by where they lie. Two names are tied weights if the result is 0.
inline int compare_places(const StoredTensor& a, const StoredTensor& b) {
  if (const int order = a.source->name().compare(b.source->name()); order != 0) return order;
  const auto words_of = [](const StoredTensor& stored) {
    // A tensor with no bytes to read has no place to share.
    const bool is_alone = !stored.obstacle.empty() || stored.type.bytes() == 0;
    std::array<i64, 5 + 2 * max_rank> words{static_cast<i64>(stored.offset), static_cast<i64>(stored.type.dtype),
                                            stored.type.shape.rank, stored.is_negated,
                                            is_alone ? reinterpret_cast<std::intptr_t>(&stored) : 0};
    for (std::size_t next = 5; const Shape& shape : {stored.type.shape, stored.strides.value_or(Shape{})})
      for (const i64 size : shape) words[next++] = size;
    return words;
  };
  const auto first = words_of(a);
  const auto second = words_of(b);
  for (std::size_t at = 0; at < first.size(); ++at)
    if (first[at] != second[at]) return first[at] < second[at] ? -1 : 1;
  return 0;
}

inline bool is_same_tensor(const Offer& a, const Offer& b) {
  return a.stored() && b.stored() && compare_places(*a.stored(), *b.stored()) == 0;
}

[[noreturn]] inline void refuse_key(const Contents& contents, const std::string& key) {
  if (contents.models.contains(key)) refuse_model(contents, key);
  Text known;
  for (const auto& [name, nothing] : contents.keys)
    if (name.find('.') == std::string::npos) known.write(known.empty() ? "; the keys with tensors are " : ", ", name);
  if (known.empty() && !contents.tensors.empty()) known.write("; the first is ", contents.tensors.begin()->name);
  contents.source->fail(".key is \"", key, "\", but no tensor is under that key", known);
}

/// How much of a name in the file `key` takes off.
inline std::size_t key_length(const LoadOptions& options) { return options.key.empty() ? 0 : options.key.size() + 1; }

/// None for a name outside the entry that `key` chooses.
inline std::optional<std::string> name_in_module(std::string_view name, const LoadOptions& options) {
  if (!options.key.empty() && !(name.starts_with(options.key) && name.substr(options.key.size()).starts_with('.')))
    return std::nullopt;
  name.remove_prefix(key_length(options));
  if (name.starts_with(options.prefix)) name.remove_prefix(options.prefix.size());
  return options.rename ? options.rename(std::string{name}) : std::string{name};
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

inline bool is_covered(Span<const std::string> patterns, std::string_view name) {
  return ranges::any_of(patterns, [&](const std::string& pattern) { return covers(pattern, name); });
}

inline void add_offer(Offers& offers, const Offer& offer, const Source& source, const LoadOptions& options) {
  const std::optional<std::string> name = name_in_module(offer.name_in_file, options);
  if (!name || offers.insert(*name, offer)) return;
  Offer& first = offers[*name];
  if (is_same_tensor(first, offer)) return;
  if (offer.stored())
    source.fail("the options give ", first.name_in_file, " and ", offer.name_in_file, " one name: ", *name);
  // Two numbers with one name are an error only for a member that wants one of them.
  if (!first.stored())
    first.obstacle = joined("is the name that the options give to ", offer.name_in_file, " and ", first.name_in_file);
}

/// They borrow `contents`.
inline Offers offers_of(const Contents& contents, const LoadOptions& options) {
  Offers offers;
  const Source& source = *contents.source;
  for (const auto& [name, stored] : contents.tensors) add_offer(offers, offer_of(name, stored), source, options);
  for (const auto& [name, kept] : contents.aliases) {
    Offer alias = offer_of(name, *contents.tensors.find(kept));
    alias.is_optional = true;
    add_offer(offers, alias, source, options);
  }
  for (const auto& [name, number] : contents.numbers)
    add_offer(offers, offer_of(name, number, {number.value.dtype}), source, options);
  if (offers.empty() && !options.key.empty()) refuse_key(contents, options.key);
  return offers;
}

}  // namespace wick::detail::io
