// What operator functions take as arguments, and what they refuse when only a running program knows it.
#include "support/checks.hpp"

namespace wick::test {
namespace {

// The first of each group compiles, so that the others cannot fail for another reason.
template <class T>
concept TakesAsKeepdim = requires(const Tensor& x, T flag) { x.mean(2, flag); };
template <class T>
concept TakesAsAnyFlag = TakesAsKeepdim<T> || requires(const Tensor& x, T flag) { sum(x, 0, flag); } ||
                         requires(const Tensor& x, T flag) { x.argmax(0, flag); } ||
                         requires(const Tensor& x, T flag) { max(x, 0, flag); } ||
                         requires(const Tensor& x, T flag) { x.var(0, 1, flag); } ||
                         requires(const Tensor& x, T flag) { norm(x, 2, 0, flag); } ||
                         requires(const Tensor& x, T flag) { x.sort(0, flag); } ||
                         requires(const Tensor& x, T flag) { topk(x, 1, 0, true, flag); } ||
                         requires(const Tensor& x, T flag) { avg_pool2d(x, 2, 2, 0, flag); } ||
                         requires(const Tensor& x, T flag) { dropout(x, 0.5, flag); } ||
                         requires(const Tensor& x, T flag) { batch_norm(x, x, x, x, x, flag); } ||
                         requires(const Tensor& x, T flag) { scaled_dot_product_attention(x, x, x, x, 0, flag); } ||
                         requires(const Tensor& x, T flag) { allclose(x, x, 0, 0, flag); };
template <class T>
concept TakesAsAnyDimension = requires(const Tensor& x, T dim) { x.sum(dim); } || requires(const Tensor& x, T dim) {
  x.argmax(dim);
} || requires(const Tensor& x, T dim) { sort(x, dim); };

static_assert(TakesAsKeepdim<bool> && TakesAsKeepdim<std::true_type>);
static_assert(!TakesAsAnyFlag<int> && !TakesAsAnyFlag<std::size_t> && !TakesAsAnyFlag<double>);
static_assert(TakesAsAnyDimension<int> && !TakesAsAnyDimension<bool>);

struct ComparesWithScalars {
  Attribute<std::int64_t> two{2};
  WICK_MODULE(ComparesWithScalars, two);

  constexpr Tensor forward(const Tensor& x) const {
    const Scalar scalar = two;
    const Size size = x.size(0);
    return stack({x == scalar, scalar == x, x == two, two == x, x != scalar, scalar != x, x != two, two != x, x == size,
                  size == x, x != size, size != x, size<x, x <= size, scalar> x, x >= two})
        .to(DType::f32);
  }
};

TEST_CASE("V23: a tensor compares with a scalar, a size or an attribute on either side") {
  const Elements expected{{0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1,
                           0, 0, 1, 0, 0, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 1, 1},
                          Shape{16, 3}};
  in_every_way(
      ComparesWithScalars{}, [&](auto& run) { CHECK(run(floats({1, 2, 3})) == expected); }, spec<float, dim("n", 4)>);
}

struct SpellsSizesOut {
  WICK_MODULE(SpellsSizesOut);

  constexpr Tensor forward(const Tensor& x) const { return x.view(x.size(0), 1, -1).permute(2, 0, 1) + ones(1, 2); }
};

TEST_CASE("V46: sizes and dimensions may be passed one by one") {
  const Tensor x = arange(6).reshape(2, 3);
  CHECK(x.permute(1, 0) == Elements{{0, 3, 1, 4, 2, 5}, Shape{3, 2}, DType::i64});
  CHECK(x.flip(0, -1) == Elements{{5, 4, 3, 2, 1, 0}, Shape{2, 3}, DType::i64});
  CHECK(x.view(-1, x.size(0), std::size_t{1}).shape() == Shape{3, 2, 1});
  CHECK(x.expand(4, -1, 3).shape() == Shape{4, 2, 3});
  CHECK(x.repeat(2, 1, 2).shape() == Shape{2, 2, 6});
  CHECK(x.tile(3, 1).shape() == Shape{6, 3});
  CHECK(zeros(1, 2, 1, 1).squeeze(0, 2) == Elements{{0, 0}, Shape{2, 1}});
  CHECK(ones(0, 2).shape() == Shape{0, 2});
  CHECK_ERROR(("arguments.cpp:" + std::to_string(__LINE__)).c_str(), x.reshape(4, 2));
  check_tracers_agree<SpellsSizesOut, spec<float, dim("n", 4), 3>>();
}

TEST_CASE("V37: what an eager call refuses for a size, a program refuses when it runs") {
  using Function = Tensor (*)(const Tensor&);
  // Each answers at a size of 4, and not at a size of 1.
  const Function functions[] = {
      [](const Tensor& x) { return arange(4, x.size(0), 5); },
      [](const Tensor& x) { return arange(x.size(0), 3, -7); },
      [](const Tensor& x) { return arange(2, x.size(0)); },
      [](const Tensor& x) { return x.repeat(x.size(0) - 2); },
      [](const Tensor& x) { return repeat_interleave(x, x.size(0) - 2); },
      [](const Tensor& x) { return full({2}, 260 - 2 * x.size(0), DType::u8); },
      [](const Tensor& x) { return where(x > 0, x.to(DType::i32), (x.size(0) - 4) * (1 << 30)); },
      [](const Tensor& x) { return x.to(DType::u8).masked_fill(x > 0, 260 - 2 * sum(x)); },
      [](const Tensor& x) { return np::power(2, x.to(DType::i64) * (x.size(0) - 2)); },
      [](const Tensor& x) { return np::add(x.to(DType::u8), x.size(0) - 2); }};
  for (const Function& function : functions) {
    INFO((&function - functions));
    const auto loss = [function](const Tensor& x) { return sum(x) * sum(function(x)); };
    const auto slope = [loss](const Tensor& x) { return grad(loss)(x); };
    CHECK_THROWS_AS(function(ones({1})), Error);
    CHECK_THROWS_AS(slope(ones({1})), Error);
    for (const bool optimize : {false, true}) {
      Instance values{compile(loss, spec<float, dim("n", 8)>, CompileOptions{.optimize = optimize})};
      Instance slopes{compile(slope, spec<float, dim("n", 8)>, CompileOptions{.optimize = optimize})};
      CHECK(values.run(ones({4})) == Near{loss(ones({4}))});
      CHECK(slopes.run(ones({4})) == Near{slope(ones({4}))});
      CHECK_THROWS_AS(values.run(ones({1})), Error);
      CHECK_THROWS_AS(slopes.run(ones({1})), Error);
    }
  }
}

TEST_CASE("V36: arange refuses bounds that a size cannot hold") {
  constexpr std::int64_t large = std::int64_t{1} << 62;
  CHECK(arange(large - 2, large - 1).item<std::int64_t>() == large - 2);
  CHECK_ERROR("counts only between", arange(large + 1, large + 3));
  CHECK_ERROR("counts only between", arange(-large - 3, -large + 1));
}

struct MeasuresInCompiler {
  WICK_MODULE(MeasuresInCompiler);

  constexpr Tensor forward(const Tensor& x) const {
    const Tensor powers = np::power(2, x.to(DType::i64).select(0, 0)) + np::linspace(0, 4, 3, np::int64);
    const Tensor ramp = arange(2, x.size(0) * 3, 5, DType::f32).sum() + linspace(0, 1, x.size(0)).sum();
    return normalize(x) * norm(x, 20) + full({}, x.size(0), DType::i32) + ramp + norm(powers.to(DType::f32));
  }
};

TEST_CASE("V37: the compiler records the checks that start-up does") {
  CHECK(static_error<MeasuresInCompiler, spec<float, dim("n", 4), 3>>().empty());
  const Graph graph = static_trace<MeasuresInCompiler, spec<float, dim("n", 4), 3>>;
  CHECK(graph == trace(MeasuresInCompiler{}, spec<float, dim("n", 4), 3>));
}

template <int First>
struct RaisesConstants {
  WICK_MODULE(RaisesConstants);

  constexpr Tensor forward(const Tensor& x) const { return x * np::power(2, np::arange(First, First + 3)); }
};

TEST_CASE("V36: a negative integer power is refused even if the compiler traced it as a constant") {
  const auto run = []<class M>(const M& module) {
    return Instance{compile(module, static_trace<M, spec<float, 3>>)}.run(ones({3}));
  };
  CHECK(run(RaisesConstants<0>{}) == Elements{{1, 2, 4}});
  CHECK_THROWS_AS(run(RaisesConstants<-1>{}), Error);
}

TEST_CASE("V37: allclose tells large integers apart, and takes no negative tolerance") {
  constexpr std::int64_t large = std::int64_t{1} << 60;
  CHECK_FALSE(allclose(tensor({large}), tensor({large + 1}), 0, 0));
  CHECK(allclose(tensor({large}), tensor({large + 1}), 0, 1));
  CHECK_ERROR("cannot be negative", allclose(ones({1}), ones({1}), -1));
}

TEST_CASE("V12: text shows the sign of zero") {
  CHECK(text_of(floats({-0.F, 0.F})) == "[-0.0, 0.0]");
  CHECK(format("{} {:.3} {}", -0.0, -0.F, -Scalar{0.0}).str() == "-0.0 -0.0 -0.0");
  CHECK_ERROR("min_val 1.0 is above max_val -0.0", hardtanh(ones({1}), 1, -0.0));
  CHECK_CONTAINS(text_of(trace([](const Tensor& x) { return x * -0.0; }, spec<float, 1>)), "-0.0");
}

}  // namespace
}  // namespace wick::test
