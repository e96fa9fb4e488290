// The types that a user's shape rule is written with. test/trace/wrap.cpp uses them in whole operators.
#include <doctest/doctest.h>

#include <wick/ops/shape_rule.hpp>

namespace {

using wick::DType;
using wick::RuleSize;
using wick::RuleType;

static_assert(!std::is_constructible_v<RuleSize, std::int64_t, wick::ShapeRule*>);

TEST_CASE("a RuleType changes its element type or one size, and keeps the rest") {
  const RuleType x{DType::f32, {2, 3}};
  CHECK(static_cast<bool>(x.with_dtype(DType::i64) == RuleType{DType::i64, {2, 3}}));
  CHECK(static_cast<bool>(x.with_dtype(DType::i64) != x));
  CHECK(static_cast<bool>(x.with_size(-1, 5) == RuleType{DType::f32, {2, 5}}));
}

}  // namespace
