// Uses the fusion, the weight format and the instruction set that `test/build/check extensions` has added.
#include <sstream>

#include <wick/wick.hpp>

namespace {

struct Net {
  wick::nn::Linear layer{3, 2, {.bias = false}};
  WICK_MODULE(Net, layer);

  wick::Tensor forward(const wick::Tensor& x) const { return -(-layer(x)); }
};

}  // namespace

int main() {
  Net net;
  net.layer.weight = wick::tensor({1.5F, 2.5F, 3.5F, -4.5F, 5.5F, 6.5F}, {2, 3});
  const wick::Tensor x = wick::tensor({1.0F, 10.0F, 100.0F}, {1, 3});
  const wick::Program program = compile(net, x, wick::CompileOptions{.weights = wick::WeightType::i32});
  std::ostringstream listing;
  listing << program;
  if (listing.str().find("neg") != std::string::npos) return 1;
  if (wick::detail::instruction_sets[*wick::detail::kernels::choose_instruction_set()].name !=
      std::string_view{"plain"})
    return 2;
  return equal(wick::Instance{program}.run(x), wick::tensor({321.0F, 646.0F}, {1, 2})) ? 0 : 3;
}
