// A network so small that the cost of a call shows.
#pragma once

#include <wick/wick.hpp>

namespace workloads {

struct Mlp {
  wick::nn::Linear fc1{64, 128};
  wick::nn::Linear fc2{128, 128};
  wick::nn::Linear fc3{128, 10};
  WICK_MODULE(Mlp, fc1, fc2, fc3);

  constexpr wick::Tensor forward(wick::Tensor x) const { return fc3(relu(fc2(relu(fc1(x))))); }
};

inline constexpr auto features = wick::spec<float, 1, 64>;

}  // namespace workloads
