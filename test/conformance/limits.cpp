// The cases of cases/limits.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

std::pair<Tensor, Tensor> with_reciprocal(const Tensor& result) { return {result, 1 / result}; }

}  // namespace

#define EXACTLY(name, ...) OPERATOR(#name ".exactly", with_reciprocal(name(__VA_ARGS__)))
#define RANGE(name, ...) OPERATOR(#name ".range", name(__VA_ARGS__))

TEST_CASE("conformance: limits") {
  check_family("limits",
               {
                   EXACTLY(neg, a[0]),
                   EXACTLY(abs, a[0]),
                   EXACTLY(sign, a[0]),
                   EXACTLY(square, a[0]),
                   EXACTLY(sqrt, a[0]),
                   EXACTLY(rsqrt, a[0]),
                   EXACTLY(reciprocal, a[0]),
                   EXACTLY(erf, a[0]),
                   EXACTLY(exp, a[0]),
                   EXACTLY(expm1, a[0]),
                   EXACTLY(log1p, a[0]),
                   EXACTLY(sin, a[0]),
                   EXACTLY(tan, a[0]),
                   EXACTLY(asin, a[0]),
                   EXACTLY(atan, a[0]),
                   EXACTLY(sinh, a[0]),
                   EXACTLY(tanh, a[0]),
                   EXACTLY(floor, a[0]),
                   EXACTLY(ceil, a[0]),
                   EXACTLY(trunc, a[0]),
                   EXACTLY(frac, a[0]),
                   EXACTLY(round, a[0]),
                   EXACTLY(nan_to_num, a[0]),
                   EXACTLY(relu, a[0]),
                   EXACTLY(relu6, a[0]),
                   EXACTLY(selu, a[0]),
                   EXACTLY(elu, a[0]),
                   EXACTLY(silu, a[0]),
                   EXACTLY(mish, a[0]),
                   EXACTLY(sigmoid, a[0]),
                   EXACTLY(hardsigmoid, a[0]),
                   EXACTLY(hardswish, a[0]),
                   EXACTLY(logsigmoid, a[0]),
                   EXACTLY(leaky_relu, a[0]),
                   EXACTLY(gelu, a[0]),
                   EXACTLY(softplus, a[0]),
                   EXACTLY(hardtanh, a[0]),
                   EXACTLY(add, a[0], a.operand(1)),
                   EXACTLY(sub, a[0], a.operand(1)),
                   EXACTLY(mul, a[0], a.operand(1)),
                   EXACTLY(div, a[0], a.operand(1)),
                   EXACTLY(floor_divide, a[0], a.operand(1)),
                   EXACTLY(remainder, a[0], a.operand(1)),
                   EXACTLY(fmod, a[0], a.operand(1)),
                   EXACTLY(pow, a[0], a.operand(1)),
                   EXACTLY(atan2, a[0], a.operand(1)),
                   EXACTLY(clamp, a[0], a.real(1), a.real(2)),
                   EXACTLY(prelu, a[0], a[1]),
                   EXACTLY(prod, a[0], a.integer(1)),
                   EXACTLY(sum, a[0], a.integer(1)),
                   EXACTLY(amax, a[0], a.integer(1)),
                   EXACTLY(full_like, a[0], a.real(1)),
                   EXACTLY(pad, a[0], {1, 1}, "constant", a.real(1)),
                   EXACTLY(masked_fill, a[0], a[0] > 0, a.real(1)),
                   OPERATOR("chain.exactly", with_reciprocal(expm1(relu6(-a[0] * 2).clamp(-1, 0)).tanh() - 0.0)),
                   EXACTLY(linspace, a.scalar(0), a.scalar(1), a.integer(2)),
                   EXACTLY(norm, a[0], a.real(1), 1),
                   OPERATOR("norm.gradient", norm(a[0], a.real(1), 1)),
                   RANGE(arange, a.real(0), a.real(1), a.real(2), a.dtype("dtype")),
                   RANGE(leaky_relu, a[0], a.real(1)),
                   RANGE(elu, a[0], a.real(1)),
                   RANGE(softplus, a[0], a.real(1)),
                   RANGE(hardtanh, a[0], a.real(1), a.real(2)),
                   RANGE(lerp, a[0], a[1], a.real(2)),
                   RANGE(addmm, a[0], a[1], a[2], a.real("beta")),
                   RANGE(where, a[0], a[1], a.scalar(2)),
                   RANGE(add, a[0], a[1], a.scalar("alpha")),
                   RANGE(pow, a[0], a.scalar(1)),
                   RANGE(masked_fill, a[0], a[1], a[2]),
                   RANGE(batch_norm, a[0], std::nullopt, std::nullopt, a[1], a[2], false, 0.1, a.real("eps")),
               });
}

#undef RANGE
#undef EXACTLY

}  // namespace wick::test::conformance
