// <wick/unrolled.hpp> under -fno-exceptions -fno-rtti. With an argument, it forgets to make the weights.
#include <array>

#include <wick/unrolled.hpp>

#ifndef FEATURES
#define FEATURES 3
#endif

struct Net {
  wick::nn::Linear fc{3, 2};
  WICK_MODULE(Net, fc);

  constexpr wick::Tensor forward(const wick::Tensor& x) const { return fc(x); }
};

constexpr auto graph = wick::static_trace<Net, wick::spec<float, 1, FEATURES>>;

int main(int argc, char** /*argv*/) {
  Net net;
  if (argc == 1) {
    net.fc.weight = wick::ones({2, 3});
    *net.fc.bias = wick::ones({2});
  }
  wick::Unrolled<graph> model{net};
  const std::array<float, 3> x{1, 2, 3};
  std::array<float, 2> y{};
  model(x, y);
  return y == std::array<float, 2>{7, 7} ? 0 : 1;
}
