// The constant queries, members by name, and NumPy's spellings.
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Queried {
  std::optional<Parameter> bias{std::in_place, spec<float, 2>, 0.5};
  nn::ReLU activation;
  double scale = 2.5;
  std::string mode = "fast";
  Attribute<double> gain{3.0};
  WICK_MODULE(Queried, bias, activation, scale, mode, gain, method(shift, x, arg(by, 3)), property(width));

  int width() const { return 2; }
  Tensor shift(const Tensor& x, int by) const { return x + by; }
  Tensor forward(const Tensor& x) const {
    const Tensor shifted = x * get_attr(*this, "scale", 1.0) + get_attr(*this, "bias", zeros({2}));
    return get_attr<"activation">(*this, nn::Identity{})(shifted) * get_attr(*this, "gain", Scalar{1});
  }
};

TEST_CASE("D5: has_attr and get_attr find members by reflection, and trace through") {
  Queried module;
  for (const char* name : {"bias", "activation", "scale", "shift", "width", "forward"}) CHECK(has_attr(module, name));
  CHECK_FALSE(has_attr(module, "weight"));
  CHECK(get_attr(module, "mode", "slow") == "fast");
  CHECK(get_attr(module, "width", 0) == 2);
  CHECK(get_attr(module, "depth", 7) == 7);
  CHECK(get_attr<"depth">(module, 7) == 7);
  CHECK(&get_attr<"scale">(module, 7) == &module.scale);
  CHECK_ERROR("get_attr: scale is double, but the default is int (queries.cpp:", get_attr(module, "scale", 1));
  in_every_way(module, [](auto& run) { CHECK(run(floats({1, -1})) == Elements{{9, 0}}); }, spec<float, 2>);
  module.bias.reset();
  CHECK_FALSE(has_attr(module, "bias"));
  CHECK(Instance{compile(module, spec<float, 2>)}.run(floats({1, -1})) == Elements{{7.5, 0}});
}

TEST_CASE("D9: signature_of describes methods, functions and lambdas as constants") {
  constexpr auto shift = signature_of<Queried, "shift">;
  static_assert(shift.parameters.size() == 2 && shift.required == 1 && shift.result == "Tensor");
  static_assert(shift.contains("by") && !shift.contains("to") && shift.parameters[1].has_default);
  static_assert(signature_of<Queried>.parameters[0].type == "Tensor" && !signature_of<Queried>.contains(""));
  static_assert(signature_of<decltype(&Queried::width)>.parameters.empty());
  static_assert(std::is_same_v<decltype(signature_of<double(int)>)::result_type, double>);
  const auto lambda = [](const std::optional<Tensor>&, bool) {};
  CHECK(signature_of<decltype(lambda)>.schema == "forward(Tensor? input, bool input_1) -> None");
  CHECK(shift.schema == "shift(Tensor x, int by=3) -> Tensor");
}

// The numbers are those of torch.finfo and torch.iinfo.
static_assert(finfo().eps == 1.1920928955078125e-07 && finfo().max == 3.4028234663852886e+38);
static_assert(finfo().tiny == 1.1754943508222875e-38 && finfo().min == -finfo().max && finfo().bits == 32);
static_assert(finfo(DType::f64).eps == 2.220446049250313e-16 && finfo(DType::f64).max == 1.7976931348623157e+308);
static_assert(finfo(DType::f16).max == 65504 && finfo(DType::f16).smallest_normal == 6.103515625e-05);
static_assert(finfo(DType::bf16).max == 3.3895313892515355e+38 && finfo(DType::bf16).eps == 0.0078125);
static_assert(iinfo(DType::i32).min == -2147483648 && iinfo(DType::u8).max == 255 && iinfo(DType::i64).bits == 64);
static_assert(issubdtype(DType::f16, np::floating) && issubdtype(DType::u8, np::integer));
static_assert(!issubdtype(DType::u8, np::signedinteger) && !issubdtype(DType::boolean, np::number));
static_assert(has_op("matmul") && !has_op("teleport"));
static_assert(version >= Version{0, 1} && Version{0, 10} > Version{0, 9, 5});

TEST_CASE("D9: the queries add no nodes") {
  const auto asking = [](const Tensor& x) {
    if (!issubdtype(x.dtype(), np::floating) || !has_op("add") || version < Version{0, 1}) return x;
    return x + finfo(x.dtype()).eps * static_cast<double>(iinfo(DType::u8).bits * signature_of<Queried>.required);
  };
  CHECK(trace(asking, spec<float, 2>) == trace([](const Tensor& x) { return x + 0x1p-20; }, spec<float, 2>));
  CHECK_ERROR("finfo: needs a floating type, not i64", finfo(DType::i64));
  CHECK_ERROR("iinfo: needs an integer type, not bool", iinfo(DType::boolean));
}

using Spelling = Tensor (*)(const Tensor&);

#define SPELLED(numpy, aten) \
  {#numpy, [](const Tensor& x) -> Tensor { return numpy; }, [](const Tensor& x) -> Tensor { return aten; }}

TEST_CASE("D10: NumPy's spellings give the same nodes") {
  const std::tuple<std::string, Spelling, Spelling> pairs[] = {
      SPELLED(np::concatenate({x, x}), cat({x, x}, 0)),
      SPELLED(np::vstack({x, x}), cat({x, x}, 0)),
      SPELLED(np::hstack({x, x}), cat({x, x}, 1)),
      SPELLED(np::clip(x, std::nullopt, 1), clamp_max(x, 1)),
      SPELLED(np::expand_dims(x, -1), unsqueeze(x, 2)),
      SPELLED(np::sum(x), sum(x)),
      SPELLED(np::mean(x, {0, 1}), mean(x, {0, 1})),
      SPELLED(np::prod(x, {.keepdims = true}), prod(x, {}, true)),
      SPELLED(np::max(x, 1), amax(x, 1)),
      SPELLED(np::min(x, {.axis = 1, .keepdims = true}), amin(x, 1, true)),
      SPELLED(np::argmax(x, 1), argmax(x, 1)),
      SPELLED(np::argmin(x, {.axis = 0, .keepdims = true}), argmin(x, 0, true)),
      SPELLED(np::var(x, {.axis = 0, .ddof = 1}), var(x, 0)),
      SPELLED(np::swapaxes(x, 0, 1), transpose(x, 0, 1)),
      SPELLED(np::moveaxis(x, 0, 1), movedim(x, 0, 1)),
      SPELLED(np::broadcast_to(x, {4, 2, 3}), expand(x, {4, 2, 3})),
      SPELLED(np::power(2, np::subtract(x, 1)), pow(2, x - 1)),
      SPELLED(np::where(np::greater_equal(x, 0), np::arctan(x), 1), where(x >= 0, atan(x), 1)),
      SPELLED(np::dot(x, np::transpose(x)), matmul(x, permute(x, {1, 0}))),
      SPELLED(np::astype(x, np::int32), x.to(DType::i32)),
  };
  for (const auto& [name, numpy, aten] : pairs) {
    INFO(name);
    CHECK(trace(numpy, spec<float, 2, 3>) == trace(aten, spec<float, 2, 3>));
  }
}

// The expected values are NumPy's.
TEST_CASE("D10: where the defaults differ, they are NumPy's") {
  const Tensor x = tensor({3.F, 1.F, 2.F, 6.F, 5.F, 4.F}, {2, 3});
  CHECK(np::var(x) == Elements{{2.9166667}, Shape{}});
  CHECK(np::std(x, 0) == Elements{{1.5, 2, 1}});
  CHECK(np::cumsum(x) == Elements{{3, 4, 6, 12, 17, 21}, Shape{6}});
  CHECK(np::cumprod(x, 0) == Elements{{3, 1, 2, 18, 5, 8}, Shape{2, 3}});
  CHECK(np::sort(x) == Elements{{1, 2, 3, 4, 5, 6}, {2, 3}});
  CHECK(np::flip(x) == Elements{{4, 5, 6, 2, 1, 3}, {2, 3}});
  CHECK(np::repeat(floats({1, 2}), 2) == Elements{{1, 1, 2, 2}});
  CHECK(np::split(x, 3, 1).at(1) == Elements{{1, 5}, Shape{2, 1}});
  CHECK(np::take(x, np::arange(3, 5)) == Elements{{6, 5}});
  CHECK(np::take(x, np::full({}, 1), 1) == Elements{{1, 5}, Shape{2}});
  CHECK(np::vstack({floats({1, 2}), floats({3, 4})}).shape() == Shape{2, 2});
  CHECK(np::hstack({floats({1, 2}), x.sum()}) == Elements{{1, 2, 21}});
  CHECK(np::outer(x, x).shape() == Shape{6, 6});
  CHECK(np::equal(x, 1) == Elements{{0, 1, 0, 0, 0, 0}, {2, 3}, DType::boolean});
  for (const Tensor& made : {np::zeros(2), np::ones({2, 2}), np::full(1, 0.5), np::eye(2), np::arange(2.0)})
    CHECK(made.dtype() == DType::f64);
  CHECK(np::arange(3).dtype() == DType::i64);
  CHECK(np::linspace(0, 1).shape() == Shape{50});
  CHECK_ERROR("only an axis of size 1", np::squeeze(x, 0));
  CHECK_ERROR("a size of 3 has no 2 equal sections", np::split(x, 2, 1));
  CHECK_ERROR("use matmul or einsum", np::dot(x, ones({1, 3, 1})));
}

#undef SPELLED

}  // namespace
