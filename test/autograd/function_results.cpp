// What becomes of the results of a `Function`: in a graph, and when they are marked as having no gradient.
#include "support/checks.hpp"

namespace {
using namespace wick;
using namespace wick::test;

/// Gives `hard`, and passes the gradient to `soft`, of which its graph has no trace.
struct StraightThrough : Function<StraightThrough> {
  static constexpr Tensor forward(Context&, const Tensor& hard, const Tensor&) { return hard; }
  static auto backward(Context&, const Tensor& gradient) { return std::tuple{std::nullopt, gradient}; }
};

struct Thresholded {
  Parameter gain{spec<float>, 3.0};
  WICK_MODULE(Thresholded, gain);
  constexpr Tensor forward(const Tensor& x) const {
    return StraightThrough::apply((x > 0).to(DType::f32), x * gain).sum();
  }
};

struct HoldsScript {
  ScriptModule child;
  WICK_MODULE(HoldsScript, child);
  Tensor forward(const Tensor& x) { return child.run(x); }
};

TEST_CASE("V32: a graph that was traced through a Function refuses a gradient, and names it") {
  const char* const cause = "a graph that was traced through StraightThrough has no gradient";
  const Tensor x = floats({-1, 2});
  Thresholded net;
  CHECK_ERROR(cause, grad(trace(net, x)));
  CHECK_ERROR(cause, grad(trace(net, x), {.parameters = true}));
  CHECK_ERROR(cause, grad(Graph{static_trace<Thresholded, spec<float, 2>>}));
  CHECK_ERROR(cause, grad(trace([](const Tensor& y) { return StraightThrough::apply(y, y).sum(); }, x)));

  HoldsScript parent{script(net, x)};
  CHECK(parent(x) == Elements{{1}, Shape{}});
  CHECK_ERROR(cause, grad(parent)(x));
  CHECK_ERROR(cause, grad(trace(parent, x)));
  CHECK(grad([&](const Tensor& y) { return parent(y).detach() * y.sum(); })(x) == Elements{{1, 1}});
  CHECK(grad(net)(x) == Elements{{3, 3}});
}

/// Gives `2x` and `3x`. Its `backward` is true to both, but the second is marked.
struct HalfMarked : Function<HalfMarked> {
  static std::pair<Tensor, Tensor> forward(Context& ctx, const Tensor& x) {
    const Tensor doubled = x * 2;
    const Tensor tripled = x * 3;
    ctx.mark_non_differentiable(doubled);
    ctx.mark_non_differentiable(tripled);
    return {doubled, tripled};
  }
  static Tensor backward(Context&, const Tensor& of_doubled, const Tensor& of_tripled) {
    return of_doubled * 2 + of_tripled * 3;
  }
};

struct MarkedGradients {
  WICK_MODULE(MarkedGradients);

  static Tensor product(const Tensor& x) {
    const auto [doubled, tripled] = HalfMarked::apply(x);
    return (doubled * tripled).sum();
  }
  static Tensor in_branch(const Tensor& x) {
    return cond(x.sum() > 0, [&] { return product(x); }, [&] { return x.sum(); });
  }
  /// A loop has no gradient, but none reaches it.
  static Tensor through_loop(const Tensor& x) {
    const Tensor start = HalfMarked::apply(x).second;
    return (x * while_loop([](const Tensor& y) { return y.sum() > 5; }, [](const Tensor& y) { return y / 2; }, start))
        .sum();
  }
  Tensor forward(const Tensor& x) const { return cat({grad(product)(x), grad(in_branch)(x), grad(through_loop)(x)}); }
};

TEST_CASE("V50: no gradient passes through a result that is marked as non-differentiable") {
  const Elements expected{{6, 12, 6, 12, 1.5, 3}};
  in_every_way(MarkedGradients{}, [&](auto& run) { CHECK(run(floats({1, 2})) == expected); }, spec<float, 2>);
}

}  // namespace
