// Which name was probably meant.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <wick/core/config.hpp>

namespace wick::detail::io {

/// Searches borrowed names by edit distance. All searches share one allowance of work, so that a file of many long
/// names cannot make an error slow; once it is spent, they find nothing.
class NearestName {
 public:
  explicit NearestName(std::vector<std::string_view> names) : names_{std::move(names)} {}

  std::optional<std::string_view> operator()(std::string_view name) {
    std::optional<std::string_view> nearest;
    std::size_t least = std::string_view::npos;
    for (const std::string_view candidate : names_) {
      const std::size_t edits = distance(name, candidate, least);
      if (work_ > max_work) return std::nullopt;
      if (edits >= least) continue;
      least = edits;
      nearest = candidate;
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

    row_.resize(b.size() + 1);
    std::iota(row_.begin(), row_.end(), std::size_t{0});
    for (const char letter : a) {
      std::size_t diagonal = row_[0]++;
      for (std::size_t j = 1; j < row_.size(); ++j)
        diagonal = std::exchange(row_[j], std::min({row_[j] + 1, row_[j - 1] + 1, diagonal + (letter != b[j - 1])}));
      work_ += row_.size();
      if (work_ > max_work || *std::min_element(row_.begin(), row_.end()) >= bound) return bound;
    }
    return row_.back();
  }

  std::vector<std::string_view> names_;
  std::vector<std::size_t> row_;
  std::size_t work_ = 0;
};

}  // namespace wick::detail::io
