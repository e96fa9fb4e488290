// The digit classifier of examples/digits, against PyTorch's outputs.
#include <doctest/doctest.h>

#include <wick/wick.hpp>

#include "support/paths.hpp"

namespace {

struct Digits {
  wick::nn::Linear fc1{64, 32};
  wick::nn::Linear fc2{32, 10};
  WICK_MODULE(Digits, fc1, fc2);

  wick::Tensor forward(const wick::Tensor& x) const { return softmax(fc2(relu(fc1(x))), -1); }
};

}  // namespace

TEST_CASE("the digit classifier gives PyTorch's probabilities") {
  const std::filesystem::path folder = wick::test::source_folder() / "examples/digits";
  const wick::Tensor images = wick::load_npy(folder / "images.npy");
  const wick::Tensor expected = wick::load_npy(folder / "expected.npy");
  Digits net;
  wick::load_weights(net, folder / "digits.safetensors");
  CHECK(wick::allclose(net(images), expected, 1e-4, 1e-5));
  wick::Instance model{wick::compile(net, wick::spec<float, 360, 64>)};
  CHECK(wick::allclose(model.run(images), expected, 1e-4, 1e-5));
}
