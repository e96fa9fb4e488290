// Which name was probably meant.
#pragma once

#include <wick/io/source.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

/// Searches borrowed names by edit distance. All searches share one allowance of work, so that a file of many long
/// names cannot make an error slow; once it is spent, they find nothing.
class NearestName {
 public:
  explicit NearestName(Span<const std::string_view> names) : names_{names} {}

  /// Null if there is none.
  const std::string_view* operator()(std::string_view name) {
    const std::string_view* nearest = nullptr;
    std::size_t least = std::string_view::npos;
    for (const std::string_view& candidate : names_) {
      const std::size_t edits = distance(name, candidate, least);
      if (work_ > max_work) return nullptr;
      if (edits >= least) continue;
      least = edits;
      nearest = &candidate;
    }
    return nearest;
  }

 private:
  static constexpr std::size_t max_work = 1 << 27;

  /// The fewest insertions, deletions and replacements that turn `a` into `b`, or `bound` if it is no less.
  std::size_t distance(std::string_view a, std::string_view b, std::size_t bound) {
    work_ += 1 + std::min(a.size(), b.size());
    for (; !a.empty() && !b.empty() && a.front() == b.front(); b.remove_prefix(1)) a.remove_prefix(1);
    for (; !a.empty() && !b.empty() && a.back() == b.back(); b.remove_suffix(1)) a.remove_suffix(1);
    if (a.size() < b.size()) std::swap(a, b);
    if (a.size() - b.size() >= bound) return bound;

    row_.clear();
    while (row_.size() <= b.size()) row_.push_back(row_.size());
    for (const char letter : a) {
      std::size_t diagonal = row_[0]++;
      std::size_t least = row_[0];
      for (std::size_t j = 1; j < row_.size(); ++j) {
        diagonal =
            std::exchange(row_[j], std::min(std::min(row_[j], row_[j - 1]) + 1, diagonal + (letter != b[j - 1])));
        least = std::min(least, row_[j]);
      }
      work_ += row_.size();
      if (work_ > max_work || least >= bound) return bound;
    }
    return row_.back();
  }

  Span<const std::string_view> names_;
  List<std::size_t> row_;
  std::size_t work_ = 0;
};

}  // namespace wick::detail::io
WICK_END_COMPACT
