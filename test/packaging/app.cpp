// Compiles a model and saves it for player.cpp.
#include <wick/wick.hpp>

namespace {

struct Amplifier {
  wick::Parameter gain{wick::spec<float>, 2.0};
  WICK_MODULE(Amplifier, gain);

  wick::Tensor forward(const wick::Tensor& x) const { return x * gain; }
};

}  // namespace

int main() { wick::compile(Amplifier{}, wick::spec<float, 2>).save("amplifier.wick"); }
