#pragma once

#include <wick/tensor/format.hpp>

namespace wick::detail {

WICK_DECL std::string render(std::string_view pattern, const Pool<Tensor>& values) {
  PatternReader reader{pattern};
  Text text;
  for (int index = 0; const std::optional<int> digits = reader.next(text); ++index) {
    if (index == values.size()) reader.fail("there are more fields than values");
    print(text, make_tensor(values[index].view()), *digits);
  }
  return std::string{text.view()};
}

}  // namespace wick::detail
