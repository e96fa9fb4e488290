// The cases of cases/elementwise.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

std::optional<detail::Operand> bound(const Arguments& a, int position) {
  if (!a.has(position)) return std::nullopt;
  return a.operand(position);
}

std::optional<std::string_view> rounding_mode(const Arguments& a) {
  if (!a.has("rounding_mode")) return std::nullopt;
  return a.text("rounding_mode");
}

}  // namespace

TEST_CASE("conformance: elementwise") {
  check_family("elementwise",
               {
                   OPERATOR("floor", a[0].floor()),
                   OPERATOR("ceil", a[0].ceil()),
                   OPERATOR("round", a[0].round()),
                   OPERATOR("trunc", a[0].trunc()),
                   OPERATOR("frac", a[0].frac()),
                   OPERATOR("sign", a[0].sign()),
                   OPERATOR("reciprocal", a[0].reciprocal()),
                   OPERATOR("exp2", a[0].exp2()),
                   OPERATOR("expm1", a[0].expm1()),
                   OPERATOR("log2", a[0].log2()),
                   OPERATOR("log10", a[0].log10()),
                   OPERATOR("log1p", a[0].log1p()),
                   OPERATOR("sin", a[0].sin()),
                   OPERATOR("cos", a[0].cos()),
                   OPERATOR("tan", a[0].tan()),
                   OPERATOR("asin", a[0].asin()),
                   OPERATOR("acos", a[0].acos()),
                   OPERATOR("atan", a[0].atan()),
                   OPERATOR("sinh", a[0].sinh()),
                   OPERATOR("cosh", a[0].cosh()),
                   OPERATOR("isnan", a[0].isnan()),
                   OPERATOR("isinf", a[0].isinf()),
                   OPERATOR("isfinite", a[0].isfinite()),
                   OPERATOR("logical_not", a[0].logical_not()),
                   OPERATOR("bitwise_not", a[0].bitwise_not()),
                   OPERATOR("round.decimals", a[0].round(a.integer("decimals"))),
                   OPERATOR("nan_to_num", a[0].nan_to_num(a.maybe<double>("nan"), a.maybe<double>("posinf"),
                                                          a.maybe<double>("neginf"))),
                   OPERATOR("atan2", a[0].atan2(a.operand(1))),
                   OPERATOR("fmod", a[0].fmod(a.operand(1))),
                   OPERATOR("clamp_min", a[0].clamp_min(a.operand(1))),
                   OPERATOR("clamp_max", a[0].clamp_max(a.operand(1))),
                   OPERATOR("bitwise_and", a[0].bitwise_and(a.operand(1))),
                   OPERATOR("bitwise_or", a[0].bitwise_or(a.operand(1))),
                   OPERATOR("bitwise_xor", a[0].bitwise_xor(a.operand(1))),
                   OPERATOR("bitwise_and.symbol", a[0] & a.operand(1)),
                   OPERATOR("bitwise_or.symbol", a[0] | a.operand(1)),
                   OPERATOR("bitwise_xor.symbol", a[0] ^ a.operand(1)),
                   OPERATOR("logical_and", a[0].logical_and(a[1])),
                   OPERATOR("logical_or", a[0].logical_or(a[1])),
                   OPERATOR("logical_xor", a[0].logical_xor(a[1])),
                   OPERATOR("prelu", a[0].prelu(a[1])),
                   OPERATOR("add.alpha", a[0].add(a.operand(1), a.scalar("alpha"))),
                   OPERATOR("sub.alpha", a[0].sub(a.operand(1), a.scalar("alpha"))),
                   OPERATOR("div.rounding", a[0].div(a.operand(1), rounding_mode(a))),
                   OPERATOR("lerp", a[0].lerp(a[1], a.operand(2))),
                   OPERATOR("clamp", a[0].clamp(bound(a, 1), bound(a, 2))),
                   OPERATOR("relu6", relu6(a[0])),
                   OPERATOR("selu", selu(a[0])),
                   OPERATOR("mish", mish(a[0])),
                   OPERATOR("hardsigmoid", hardsigmoid(a[0])),
                   OPERATOR("hardswish", hardswish(a[0])),
                   OPERATOR("logsigmoid", logsigmoid(a[0])),
                   OPERATOR("leaky_relu", leaky_relu(a[0], a.real("negative_slope", 0.01))),
                   OPERATOR("elu", elu(a[0], a.real("alpha", 1))),
                   OPERATOR("softplus", softplus(a[0], a.real("beta", 1), a.real("threshold", 20))),
                   OPERATOR("hardtanh", hardtanh(a[0], a.real("min_val", -1), a.real("max_val", 1))),
                   OPERATOR("glu", glu(a[0], a.integer("dim", -1))),
                   OPERATOR("dropout", dropout(a[0], a.real(1), a.flag(2))),
                   LAYER("Identity", nn::Identity{}),
                   LAYER("ReLU", nn::ReLU{}),
                   LAYER("ReLU6", nn::ReLU6{}),
                   LAYER("SELU", nn::SELU{}),
                   LAYER("SiLU", nn::SiLU{}),
                   LAYER("Mish", nn::Mish{}),
                   LAYER("Tanh", nn::Tanh{}),
                   LAYER("Sigmoid", nn::Sigmoid{}),
                   LAYER("LogSigmoid", nn::LogSigmoid{}),
                   LAYER("Hardsigmoid", nn::Hardsigmoid{}),
                   LAYER("Hardswish", nn::Hardswish{}),
                   LAYER("Dropout", nn::Dropout{a.real("p", 0.5)}),
                   LAYER("LeakyReLU", nn::LeakyReLU{a.real("negative_slope", 0.01)}),
                   LAYER("ELU", nn::ELU{{.alpha = a.real("alpha", 1)}}),
                   LAYER("GELU", nn::GELU{{.approximate = a.text("approximate", "none")}}),
                   LAYER("Softplus", nn::Softplus{{.beta = a.real("beta", 1), .threshold = a.real("threshold", 20)}}),
                   LAYER("Hardtanh", nn::Hardtanh{a.real("min_val", -1), a.real("max_val", 1)}),
                   LAYER("PReLU", nn::PReLU{a.integer("num_parameters", 1)}),
                   LAYER("GLU", nn::GLU{a.integer("dim", -1)}),
                   LAYER("Softmax", nn::Softmax{{.dim = a.maybe<std::int64_t>("dim")}}),
                   LAYER("LogSoftmax", nn::LogSoftmax{{.dim = a.maybe<std::int64_t>("dim")}}),
               });
}

}  // namespace wick::test::conformance
