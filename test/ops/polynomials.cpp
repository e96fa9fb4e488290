#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include <doctest/doctest.h>

#include <wick/ops/polynomials.hpp>

namespace {

using namespace wick::detail;
using enum SizeOperation;

TEST_CASE("symbolic sizes cancel and divide") {
  Polynomials sizes;
  const Rule rule{.algebra = &sizes};
  const i64 batch = sizes.declare("batch", 8, 2);
  const i64 n = sizes.declare("n", 100, 3);
  CHECK(rule.subtract(rule.add(n, 64), n) == 64);
  const i64 rows = rule.multiply(batch, rule.add(n, 3));
  CHECK(rule.floor_divide(rule.multiply(rows, 384), rule.multiply(rows, 12)) == 32);
  CHECK(rule.floor_divide(rule.add(rule.multiply(n, 6), 4), 3) == rule.add(rule.multiply(n, 2), 1));
  CHECK(rule.minimum(n, 100) == n);
  CHECK(rule.minimum(n, batch) == rule.minimum(batch, n));
  CHECK(rule.differ(n, 101));
  CHECK_FALSE(rule.differ(n, batch));
  Text text;
  sizes.print(text, rule.subtract(rows, 1));
  CHECK(text.view() == "batch*n+3*batch-1");
}

TEST_CASE("what is claimed of a symbolic size holds for every value") {
  constexpr std::size_t points = 42;
  struct Known {
    i64 name = 0;
    std::array<i64, points> values{};
  };
  std::mt19937 random{7};
  for (int round = 0; round < 300; ++round) {
    Polynomials sizes;
    std::vector<Known> known{{sizes.declare("a", 5, 2)}, {sizes.declare("b", 6, 3)}};
    for (std::size_t point = 0; point < points; ++point) {
      known[0].values[point] = static_cast<i64>(point % 6);
      known[1].values[point] = static_cast<i64>(point / 6);
    }
    for (const i64 number : {-3, 1, 2, 4}) known.emplace_back(Known{number}).values.fill(number);
    for (int step = 0; step < 12; ++step) {
      const Known a = known[random() % known.size()];
      const Known b = known[random() % known.size()];
      const auto operation = static_cast<SizeOperation>(random() % 6);
      if (operation == floor_divide && std::ranges::count(b.values, 0) > 0) continue;
      Known result{sizes.combine(operation, a.name, b.name)};
      for (std::size_t point = 0; point < points; ++point)
        result.values[point] = combine_plain(operation, a.values[point], b.values[point]);
      REQUIRE(std::ranges::min(result.values) >= sizes.bounds(result.name).low);
      REQUIRE(std::ranges::max(result.values) <= sizes.bounds(result.name).high);
      for (const Known& other : known) REQUIRE((other.name != result.name || other.values == result.values));
      known.push_back(result);
    }
  }
}

}  // namespace
