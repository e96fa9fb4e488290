#include <cmath>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

TEST_CASE("a tensor is made from a range and read back") {
  const Tensor x = tensor({1.F, 2.F, 3.F, 4.F}, {2, 2});
  CHECK(x.dtype() == DType::f32);
  CHECK(x.shape() == Shape{2, 2});
  CHECK(x.span<float>()[2] == 3);
  CHECK(x.sum().item<float>() == 10);
  CHECK(x.size(-1).value() == 2);
  CHECK(tensor(std::vector<std::int64_t>{1, 2}).dtype() == DType::i64);
  CHECK(text_of(x) == "[[1.0, 2.0],\n [3.0, 4.0]]");
  CHECK(text_of(arange(2000)) == "[0, 1, 2, ..., 1997, 1998, 1999]");
  CHECK_ERROR("3 elements do not make [2, 2]", tensor({1.F, 2.F, 3.F}, {2, 2}));
  CHECK_ERROR("the elements are f32, not f64", x.span<double>());
  CHECK_ERROR("needs one element", x.item<float>());
  CHECK_ERROR("undefined", relu(Tensor{}));
}

TEST_CASE("a tensor is a value") {
  Tensor x = floats({1, 2});
  const Tensor before = x;
  x += 1;
  CHECK(before == Elements{{1, 2}});
  CHECK(x == Elements{{2, 3}});
  const Tensor column = x.reshape({2, 1});
  CHECK(column.span<float>().data() == x.span<float>().data());
}

TEST_CASE("types are promoted as ATen promotes them") {
  const Tensor bytes = ones({2}, DType::u8);
  CHECK((bytes + 1).dtype() == DType::u8);
  CHECK((bytes + 1.0).dtype() == DType::f32);
  CHECK((bytes + ones({}, DType::i64)).dtype() == DType::u8);
  CHECK((bytes + ones({}, DType::f64)).dtype() == DType::f64);
  CHECK((bytes + ones({2}, DType::i32)).dtype() == DType::i32);
  CHECK((bytes / bytes).dtype() == DType::f32);
  CHECK((ones({2}) * ones({}, DType::f64)).dtype() == DType::f32);
  CHECK((2 > bytes).dtype() == DType::boolean);
  CHECK(bytes.sum().dtype() == DType::i64);
}

TEST_CASE("an eager error gives operator, rule, shapes and line") {
  const int line = __LINE__ + 1;
  const std::string message = error_of([] { return ones({2, 3}) + ones({4}); });
  CHECK(message == "add: shapes do not broadcast: [2, 3] against [4] (tensor.cpp:" + std::to_string(line) + ")");
  CHECK_ERROR("unsqueeze: dimension 3 is out of range for [2] (tensor.cpp:", ones({2}).unsqueeze(3));
  CHECK_ERROR("too large", zeros({1LL << 40, 1LL << 40}));
}

TEST_CASE("maths on plain numbers agrees with the C library") {
  static_assert(wick::sqrt(64) == 8 && wick::pow(2, 10) == 1024 && wick::exp(0) == 1 && wick::log(1) == 0);
  static_assert(wick::sqrt(Size{16}).value() == 4 && (Size{7} / 2).value() == 3 && (Size{-7} % 2).value() == 1);
  for (const double x : {1e-300, 1e-5, 0.3, 1.0, 2.0, 77.7, 700.0}) {
    CHECK(wick::sqrt(x) == doctest::Approx(std::sqrt(x)).epsilon(3e-16).scale(0));
    CHECK(wick::exp(-x) == doctest::Approx(std::exp(-x)).epsilon(3e-16).scale(0));
    CHECK(wick::log(x + 1.5) == doctest::Approx(std::log(x + 1.5)).epsilon(3e-16).scale(0));
    CHECK(wick::pow(x, -0.7) == doctest::Approx(std::pow(x, -0.7)).epsilon(3e-16).scale(0));
  }
}

TEST_CASE("U8: a million eager steps take constant memory") {
  Tensor t = zeros({});
  t = t + 1;
  const std::size_t held = allocations_alive();
  for (int step = 1; step < 1'000'000; ++step) t = t + 1;
  CHECK(allocations_alive() == held);
  CHECK(t.item<float>() == 1e6F);
}

}  // namespace
