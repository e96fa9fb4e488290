// Values at the edges: of scalars, of random ranges, of element types, and in objects that are const.
#include <limits>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

TEST_CASE("the remainder of plain real scalars is that of the kernel") {
  static_assert((Scalar{1.0} % 0.1).value() == 0.09999999999999995);  // Python's.
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double values[] = {0, 0.1, 1, 3, 7.5, 1e17, 1e-300, 5e-324, 1.7e308, infinity};
  for (const double size : values)
    for (const double divisor : values)
      for (const double x : {size, -size})
        for (const double y : {divisor, -divisor}) {
          INFO(x, " % ", y);
          CHECK(allclose(tensor({(Scalar{x} % y).value()}), tensor({x}) % tensor({y}), 0, 0, true));
        }
}

TEST_CASE("the range of randint may be anywhere in i64") {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  Generator generator;
  CHECK(randint(most, {64}, generator).max().item<std::int64_t>() > most / 4 * 3);
  const Tensor high = randint(most - 2, most, {64}, generator);
  CHECK(high.min().item<std::int64_t>() == most - 2);
  CHECK(high.max().item<std::int64_t>() == most - 1);
  CHECK(randint(-most, 1 - most, {}, generator).item<std::int64_t>() == -most);
  CHECK_ERROR("needs from 1 to 2^63 - 1 values", randint(-most, most, {1}, generator));
}

struct StoredNarrow {
  Parameter weight{Spec{DType::f16, {8, 4}}};
  Buffer total{Spec{DType::bf16, {2}}};
  WICK_MODULE(StoredNarrow, weight, total);
};

TEST_CASE("initialize gives values to members of the types that are only stored") {
  StoredNarrow module;
  initialize(module);
  CHECK(module.weight.dtype() == DType::f16);
  const auto largest = module.weight.to(DType::f32).abs().max().item<float>();
  CHECK((largest > 0.25F && largest <= 0.5F));
  CHECK(module.total.to(DType::f32) == Elements{{0, 0}});
}

constexpr nn::Dropout dropout_in_training() {
  nn::Dropout layer;
  layer.training = true;
  return layer;
}

constinit const nn::Dropout constant_dropout = dropout_in_training();

TEST_CASE("V19: a const layer that the compiler initialised is never written, and a copy of it can train") {
  CHECK_ERROR("cannot be called through const", constant_dropout(ones({64})));
  nn::Dropout copy = constant_dropout;
  const Tensor first = copy(ones({64}));
  CHECK_FALSE(equal(copy(ones({64})), first));
}

TEST_CASE("a layer of one or two dimensions goes by its own name") {
  CHECK(summary(nn::Conv1d{1, 1, 1}).starts_with("wick::nn::Conv1d (2 parameters)"));
  CHECK(summary(nn::BatchNorm2d{1}).starts_with("wick::nn::BatchNorm2d (2 parameters)"));
  CHECK(summary(nn::MaxPool2d{2, nn::MaxPool2dOptions{.stride = 1}}) == "wick::nn::MaxPool2d\n");
}

}  // namespace
