// Saying why a checkpoint does not fit a module: first the options that would help, then each problem.
#pragma once

#include <wick/io/nearest.hpp>
#include <wick/io/pairing.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

/// It borrows its arguments.
class Mismatch {
 public:
  Mismatch(const Pairing& pairing, const Contents& contents, const LoadOptions& options)
      : pairing_{pairing}, contents_{contents}, options_{options} {
    for (const std::size_t slot : pairing.missing) missing_.push_back(pairing.slots[slot].path);
    for (const auto& [name, offer] : pairing.unused) unused_.push_back(name);
  }

  /// Lines that each start with a line break. Empty if all is well.
  Text describe() const {
    // To load no tensor at all is a mistake, whatever the options allow.
    const auto has_tensor = [](const Pairing::Pair& pair) { return !pair.offer.terms().empty(); };
    const bool nothing_fits = !missing_.empty() && ranges::none_of(pairing_.pairs, has_tensor);
    const bool lacks = !missing_.empty() && (nothing_fits || !options_.allow_missing);
    const bool exceeds = !unused_.empty() && (nothing_fits || !options_.allow_unused);
    if (!lacks && !exceeds) return pairing_.misfits;

    Text text;
    const bool is_explained = suggest_starts(text);
    if (!is_explained) suggest_other_names(text);
    if (exceeds && !nothing_fits) suggest_skipping(text);
    if (lacks && !nothing_fits)
      text << "\nTo leave the missing tensors as they are, name them in .skip, or pass {.allow_missing = true}.";
    text << pairing_.misfits;
    // Where one start is wrong with every name, a few examples say it all.
    const std::size_t limit = is_explained ? max_examples : std::string::npos;
    if (lacks) list_missing(text, limit);
    if (exceeds) list_unused(text, limit);
    return text;
  }

 private:
  using Names = List<std::string_view>;

  static constexpr std::size_t max_suggestions = 4;
  static constexpr std::size_t max_examples = 5;

  void list_missing(Text& text, std::size_t limit) const {
    NearestName nearest{unused_};
    for (std::size_t index = 0; index < std::min(limit, missing_.size()); ++index) {
      text << "\n  missing: " << missing_[index] << " " << type_of_slot(pairing_.slots[pairing_.missing[index]]);
      if (const auto* name = nearest(missing_[index])) text << "; the nearest unused name is " << *name;
    }
    if (missing_.size() > limit) text << "\n  and " << missing_.size() - limit << " more are missing";
  }

  void list_unused(Text& text, std::size_t limit) const {
    NearestName nearest{missing_};
    for (std::size_t count = 0; const auto& [name, offer] : pairing_.unused) {
      if (count++ == limit) break;
      text << "\n  unused: " << name;
      if (offer.obstacle.empty()) text << " " << offer.type;
      if (name != offer.name_in_file) text << " (" << offer.name_in_file << " in the file)";
      if (const auto* wanted = nearest(name)) text << "; the nearest missing name is " << *wanted;
    }
    if (unused_.size() > limit) text << "\n  and " << unused_.size() - limit << " more are unused";
  }

  /// The starts, longer than `kept`, whose removal would turn the most of `names` into one of `wanted`. A training
  /// checkpoint can have several, such as the model and its moving average, and only the user can choose.
  static List<std::string> spare_starts(const Names& names, std::size_t kept, const Names& wanted) {
    NameMap<std::size_t> ends;
    for (const std::string_view end : wanted) ends[end];
    NameMap<std::size_t> votes;
    std::size_t most = 0;
    for (const std::string_view name : names)
      for (std::size_t dot = name.find('.', kept); dot != std::string_view::npos; dot = name.find('.', dot + 1))
        if (ends.contains(name.substr(dot + 1))) most = std::max(most, ++votes[name.substr(0, dot + 1)]);
    List<std::string> starts;
    for (const auto& [start, count] : votes)
      if (count == most && starts.size() < max_suggestions) starts.push_back(start);
    return starts;
  }

  /// Says so if the file's names have a start that the module's lack, or the other way round.
  bool suggest_starts(Text& text) const {
    Names in_file;
    for (const auto& [name, offer] : pairing_.unused) in_file.push_back(offer.name_in_file);
    for (const std::string& start : spare_starts(in_file, key_length(options_), missing_))
      suggest_removing(text, start);
    if (!text.empty()) return true;
    for (const std::string& start : spare_starts(missing_, 0, unused_))
      text << "\nThe file's names lack the start \"" << start
           << "\": load it into that member, or add it with .rename.";
    return !text.empty();
  }

  /// As much of `start` as names a nested dictionary is the key, and the rest is the prefix.
  void suggest_removing(Text& text, std::string_view start) const {
    std::size_t split = key_length(options_);
    for (std::size_t dot = start.find('.', split); dot != std::string_view::npos; dot = start.find('.', dot + 1))
      if (contents_.keys.contains(start.substr(0, dot))) split = dot + 1;
    const std::string_view prefix = start.substr(split);
    if (split == 0) {
      text << "\nTo take the extra start off the file's names, pass {.prefix = \"" << prefix << "\"}.";
      return;
    }
    text << "\nTo load one entry of the file, pass {.key = \"" << start.substr(0, split - 1) << '"';
    if (!prefix.empty()) text << ", .prefix = \"" << prefix << '"';
    text << "}.";
  }

  void suggest_other_names(Text& text) const {
    if (missing_.empty()) return;
    if (!unused_.empty()) text << "\nIf only the names differ, pass {.rename = function}.";
    if (!contents_.models.empty())
      text << "\nThe entry " << contents_.models.begin()->name << " is a whole pickled model; save its state_dict().";
  }

  /// The widest pattern that covers `name` and none of the module's members.
  std::string widest_pattern(std::string_view name) const {
    const auto is_spare = [&](const std::string& pattern) {
      return ranges::none_of(missing_, [&](std::string_view path) { return is_below(pattern, path); }) &&
             ranges::none_of(pairing_.pairs, [&](const auto& pair) { return is_below(pattern, pair.slot->path); });
    };
    std::string exact;
    std::string any_index;
    while (!name.empty()) {
      const std::string_view step = take_step(name);
      const bool is_index = !step.empty() && step.find_first_not_of("0123456789") == std::string_view::npos;
      if (is_spare(any_index.append(is_index ? "*" : step))) return any_index;
      if (is_spare(exact.append(step)) || name.empty()) break;
      exact += '.';
      any_index += '.';
    }
    return exact;
  }

  void suggest_skipping(Text& text) const {
    List<std::string> patterns;
    for (const std::string_view name : unused_) {
      if (patterns.size() > max_suggestions || is_covered(patterns, name)) continue;
      patterns.push_back(unused_.size() <= max_suggestions ? std::string{name} : widest_pattern(name));
    }
    text << "\nTo pass over the unused tensors, pass {.skip = {";
    for (std::size_t index = 0; index < std::min(patterns.size(), max_suggestions); ++index)
      text << (index == 0 ? "" : ", ") << '"' << patterns[index] << '"';
    text << (patterns.size() > max_suggestions ? ", ..." : "") << "}}; {.allow_unused = true} passes over any.";
  }

  const Pairing& pairing_;
  const Contents& contents_;
  const LoadOptions& options_;
  Names missing_;
  Names unused_;
};

}  // namespace wick::detail::io
WICK_END_COMPACT
