// The digit classifier, which the host and the unrolled firmware both trace.
#pragma once

#include <wick/unrolled.hpp>

struct Digits {
  wick::nn::Linear fc1{64, 32};
  wick::nn::Linear fc2{32, 10};
  double temperature = 1.0;
  WICK_MODULE(Digits, fc1, fc2, temperature);

  constexpr wick::Tensor forward(const wick::Tensor& x) const { return softmax(fc2(relu(fc1(x))) / temperature, -1); }
};

inline constexpr auto digits_graph = wick::static_trace<Digits, wick::spec<float, 1, 64>>;
