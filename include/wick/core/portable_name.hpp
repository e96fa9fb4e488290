// A type's name without what compilers spell differently.
#pragma once

#include <string>
#include <string_view>

#include <wick/core/config.hpp>

namespace wick::detail {

/// Leaves out namespaces and spaces, and gives the integer types one spelling each.
inline std::string portable_name(std::string_view spelled) {
  constexpr std::string_view changes[][2] = {{"long long unsigned int", "unsignedlonglong"},
                                             {"long unsigned int", "unsignedlong"},
                                             {"short unsigned int", "unsignedshort"},
                                             {"long int", "long"},
                                             {"short int", "short"},
                                             {" ", ""}};
  std::string name{spelled};
  for (const auto& [from, to] : changes)
    for (std::size_t at = 0; (at = name.find(from, at)) != name.npos; at += to.size())
      name.replace(at, from.size(), to);
  for (std::size_t scope = 0; (scope = name.find("::")) != name.npos;) {
    const std::size_t start = name.find_last_of("<,", scope) + 1;
    name.erase(start, scope + 2 - start);
  }
  return name;
}

}  // namespace wick::detail
