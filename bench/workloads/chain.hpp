// A hundred cheap operators on eight floats. Compiled without fusion, it shows what one instruction costs.
#pragma once

#include <wick/wick.hpp>

namespace workloads {

struct Chain {
  wick::Parameter scale{8};
  wick::Parameter shift{8};
  wick::Parameter offset{8};
  WICK_MODULE(Chain, scale, shift, offset);

  constexpr wick::Tensor forward(wick::Tensor x) const {
    for (int link = 0; link < 25; ++link) x = relu(x * scale + shift) - offset;
    return x;
  }
};

inline constexpr auto eight_floats = wick::spec<float, 8>;

}  // namespace workloads
