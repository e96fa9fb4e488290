// Names that are given out once each.
#pragma once

#include <string>
#include <unordered_map>

namespace wick::detail {

class UniqueNames {
 public:
  /// `stem` if that is still free, and otherwise `stem_1`, `stem_2` and so on.
  std::string fresh(const std::string& stem) {
    std::string name = stem;
    while (!taken_.try_emplace(name).second) name = stem + '_' + std::to_string(++taken_[stem]);
    return name;
  }

 private:
  std::unordered_map<std::string, int> taken_;  ///< Each name, with the last suffix tried for it.
};

}  // namespace wick::detail
