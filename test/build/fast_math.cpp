// Built with -ffast-math, wick included. So results are compared by their bits, which the compiler cannot reason away.
#include <bit>
#include <cstdio>
#include <sstream>

#include <wick/wick.hpp>

#include "support/instruction_sets.hpp"

namespace {

using wick::Tensor;
using Results = std::array<Tensor, 3>;

struct Masked {
  WICK_MODULE(Masked);

  Results forward(const Tensor& x, const Tensor& mask) const {
    return {wick::silu(x), wick::softmax(x + mask, -1), wick::softmax(mask.to(wick::DType::f64), -1).to(x.dtype())};
  }
};

/// True if, of two elements, the one at `zero_at` is smaller than 1e-30 and the other is exactly `other`.
bool is_zero_and(const Tensor& result, std::size_t zero_at, float other) {
  const std::span<const float> values = result.span<float>();
  const std::uint32_t size = std::bit_cast<std::uint32_t>(values[zero_at]) & 0x7fffffff;
  return size < std::bit_cast<std::uint32_t>(1e-30F) &&
         std::bit_cast<std::uint32_t>(values[1 - zero_at]) == std::bit_cast<std::uint32_t>(other);
}

bool is_right(const char* set, const char* way, const Results& results) {
  const bool right = is_zero_and(results[0], 0, 100) && is_zero_and(results[1], 1, 1) && is_zero_and(results[2], 1, 1);
  if (!right) std::printf("wrong: %s, %s\n", set, way);
  return right;
}

/// What C++ sees of infinity and NaN.
bool tells_them_apart() {
  const std::uint32_t bits[] = {0x7f800000, 0xff800000, 0x7fc00000};
  const Tensor x = wick::tensor(wick::View{bits, wick::DType::f32, {3}});
  const std::string text = (std::ostringstream{} << x).str();
  const bool right = text == "[inf, -inf, nan]" && !allclose(x, x) && allclose(x, x, 0, 0, true) &&
                     !allclose(x, -x, 0, 0, true) && !allclose(x.select(0, 2), wick::zeros({})) &&
                     !allclose(wick::zeros({}), x.select(0, 0));
  if (!right) std::printf("wrong: printing or comparing %s\n", text.c_str());
  return right;
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  std::puts("T23: SiLU of -100 and 100 is 0 and 100, and a mask of -inf gives zero weight");
  const std::uint32_t zero_and_minus_infinity[] = {0, 0xff800000};
  const Tensor mask = wick::tensor(wick::View{zero_and_minus_infinity, wick::DType::f32, {2}});
  const Tensor x = wick::tensor({-100.F, 100.F});
  bool right = tells_them_apart();
  for (const char* set : wick::test::instruction_sets) {
    const wick::test::InstructionSetCap cap{set};
    right &= is_right(set, "eager", Masked{}(x, mask));
    for (const bool optimize : {false, true}) {
      wick::Instance model{wick::compile(Masked{}, x, mask, wick::CompileOptions{.optimize = optimize})};
      right &= is_right(set, optimize ? "passes on" : "passes off", model.run<Results>(x, mask));
    }
  }
  return right ? 0 : 1;
}
