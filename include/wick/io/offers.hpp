// What a checkpoint offers to a module, under the names that the options give.
#pragma once

#include <wick/core/path_pattern.hpp>
#include <wick/io/stored.hpp>
#include <wick/io/weights.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

/// A tensor of the file, under one of its names.
struct Term {
  std::string_view name;
  const StoredTensor* stored;
  bool is_mask;  ///< It multiplies the term before it.
};

/// A value for one member: a tensor of the file, a number, or what is computed from several tensors.
struct Offer {
  enum class Formula : std::uint8_t { none, weight_norm, spectral_norm };

  std::string_view name_in_file{};
  Type type{};
  std::string_view obstacle{};  ///< Why there is no value, if there is none.
  Number number{};
  bool is_optional = false;  ///< No member need take it: it is a number, or a tensor's second name.
  Formula formula = Formula::none;
  std::size_t term_count = 0;  ///< A number has none.
  Term term_list[6] = {};      ///< A formula has up to three tensors, each with a mask.

  Span<const Term> terms() const { return {term_list, term_count}; }
  void add(const Term& term) { term_list[term_count++] = term; }
  /// The tensor of the file, if the offer is just that.
  const StoredTensor* stored() const { return term_count == 1 ? term_list[0].stored : nullptr; }
};

/// A number that fills a tensor of `type`.
inline Offer offer_of(const Number& number, const Type& type) {
  return {.type = type, .number = number, .is_optional = true};
}

/// Orders tensors by where they lie. Two names are tied weights if the result is 0.
inline int compare_places(const StoredTensor& a, const StoredTensor& b) {
  int order = std::string_view{a.source->name()}.compare(b.source->name());
  const auto then = [&](i64 x, i64 y) {
    if (order == 0 && x != y) order = x < y ? -1 : 1;
  };
  // A tensor with no bytes to read has no place to share.
  const auto identity = [](const StoredTensor& stored) {
    return !stored.obstacle.empty() || stored.type.bytes() == 0 ? reinterpret_cast<std::intptr_t>(&stored) : 0;
  };
  then(static_cast<i64>(a.offset), static_cast<i64>(b.offset));
  then(static_cast<i64>(a.type.dtype), static_cast<i64>(b.type.dtype));
  then(a.is_negated, b.is_negated);
  then(identity(a), identity(b));
  then(a.type.shape.rank, b.type.shape.rank);
  for (int dim = 0; dim < max_rank; ++dim) {
    then(a.type.shape[dim], b.type.shape[dim]);
    then(a.strides[dim], b.strides[dim]);
  }
  then(a.strides.rank, b.strides.rank);
  return order;
}

inline bool is_same_tensor(const Offer& a, const Offer& b) {
  return a.stored() && b.stored() && compare_places(*a.stored(), *b.stored()) == 0;
}

[[noreturn]] inline void refuse_key(const Contents& contents, const std::string& key) {
  if (contents.models.contains(key)) refuse_model(contents, key);
  Text known;
  for (const auto& [name, nothing] : contents.keys)
    if (name.find('.') == std::string::npos) known << (known.empty() ? "; the keys with tensors are " : ", ") << name;
  if (known.empty() && !contents.tensors.empty()) known << "; the first is " << contents.tensors.begin()->name;
  contents.source->fail(".key is \"", key, "\", but no tensor is under that key", known);
}

/// How much of a name in the file `key` takes off.
inline std::size_t key_length(const LoadOptions& options) { return options.key.empty() ? 0 : options.key.size() + 1; }

/// Turns a name in the file into the module's. False for one outside the entry that `key` chooses.
inline bool to_module_name(std::string_view name, const LoadOptions& options, std::string& result) {
  if (!options.key.empty() && !(name.starts_with(options.key) && name.substr(options.key.size()).starts_with('.')))
    return false;
  name.remove_prefix(key_length(options));
  if (name.starts_with(options.prefix)) name.remove_prefix(options.prefix.size());
  result = name;
  if (options.rename) result = options.rename(std::move(result));
  return true;
}

inline bool is_covered(Span<const std::string> patterns, std::string_view name) {
  return ranges::any_of(patterns,
                        [&](const std::string& pattern) { return !pattern.empty() && is_below(pattern, name); });
}

/// By the module's names. It borrows `contents`.
class Offers : public NameMap<Offer> {
 public:
  Offers(const Contents& contents, const LoadOptions& options) : source_{*contents.source}, options_{options} {
    for (const auto& [name, stored] : contents.tensors) add(name, stored, false);
    for (const auto& [name, kept] : contents.aliases) add(name, *contents.tensors.find(kept), true);
    for (const auto& [name, number] : contents.numbers)
      add({name, {number.value.dtype}, number.obstacle, number.value, true});
    if (empty() && !options.key.empty()) refuse_key(contents, options.key);
  }

 private:
  void add(std::string_view name, const StoredTensor& stored, bool is_optional) {
    add({name, stored.type, stored.obstacle, {}, is_optional, Offer::Formula::none, 1, {{name, &stored, false}}});
  }

  void add(const Offer& offer) {
    std::string name;
    if (!to_module_name(offer.name_in_file, options_, name) || insert(name, offer)) return;
    Offer& first = (*this)[name];
    if (is_same_tensor(first, offer)) return;
    if (offer.stored())
      source_.fail("the options give ", first.name_in_file, " and ", offer.name_in_file, " one name: ", name);
    // Two numbers with one name are an error only for a member that wants one of them.
    if (!first.stored())
      first.obstacle = obstacles_[name] =
          concat("is the name that the options give to ", offer.name_in_file, " and ", first.name_in_file);
  }

  const Source& source_;
  const LoadOptions& options_;
  NameMap<std::string> obstacles_;
};

}  // namespace wick::detail::io
WICK_END_COMPACT
