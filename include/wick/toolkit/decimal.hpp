// Reals as decimal text, whatever the locale. Apple's and Android's libraries lack <charconv> for them.
#pragma once

#include <concepts>
#include <limits>
#include <locale>
#include <optional>
#include <sstream>
#include <string>

namespace wick::detail {

/// Nothing unless all of the text is a number within range.
template <std::floating_point Real>
std::optional<Real> read_decimal(const std::string& text) {
  std::istringstream stream{text};
  stream.imbue(std::locale::classic());
  Real value = 0;
  stream >> value;
  return stream && stream.eof() ? std::optional{value} : std::nullopt;
}

/// As few digits as give a finite `value` back.
template <std::floating_point Real>
std::string shortest_decimal(Real value) {
  for (int digits = std::numeric_limits<Real>::digits10;; ++digits) {
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    stream.precision(digits);
    stream << value;
    if (digits == std::numeric_limits<Real>::max_digits10 || read_decimal<Real>(stream.str()) == value)
      return stream.str();
  }
}

}  // namespace wick::detail
