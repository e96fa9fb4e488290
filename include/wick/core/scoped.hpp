// Changing a variable until the end of a scope.
#pragma once

#include <wick/core/config.hpp>

namespace wick::detail {

template <class T>
class Scoped {
 public:
  constexpr Scoped(T& variable, const T& value) : variable_{variable}, outer_{variable} { variable = value; }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  constexpr ~Scoped() { variable_ = outer_; }

 private:
  T& variable_;
  T outer_;
};

}  // namespace wick::detail
