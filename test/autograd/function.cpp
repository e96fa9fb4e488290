// Functions with their own gradient. Most have a wrong one on purpose, so that using the true one shows.
#include "support/checks.hpp"

namespace {
using namespace wick;
using namespace wick::test;

struct OwnCase {
  Tensor (*function)(const Tensor&) = nullptr;
  WICK_MODULE(OwnCase, function);
  Tensor forward(const Tensor& x) const { return function(x); }
};

/// Checks the gradient of the sum of `Body(x)`.
template <class Body>
void check_own_gradient(Body, const Tensor& x, const Elements& expected) {
  const OwnCase module{[](const Tensor& y) { return grad([](const Tensor& z) { return Body{}(z).sum(); })(y); }};
  in_every_way(module, [&](auto& run) { CHECK(run(x) == expected); }, spec<float, dim("n", 4)>);
}

/// `scale * x * x`, whose gradient it gives as `scale * x * x`.
struct WrongSquare : Function<WrongSquare> {
  static constexpr Tensor forward(Context& ctx, const Tensor& x, double scale) {
    ctx.save_for_backward(x + 100, x);
    ctx.save_for_backward(x * x);
    ctx.keep("scale", 0.0);
    ctx.keep("scale", scale);
    return x * x * ctx.kept<double>("scale");
  }
  static auto backward(Context& ctx, const Tensor& gradient) {
    const auto [square] = ctx.saved_tensors<1>();
    return std::tuple{gradient * square * ctx.kept<double>("scale"), std::nullopt};
  }
};

TEST_CASE("D12: backward is used, sees what was saved last, and finds the values that were kept") {
  check_own_gradient([](const Tensor& x) { return WrongSquare::apply(x, 2.0) * 10; }, floats({1, 3}), {{20, 180}});
}

TEST_CASE("D12: inside cond and scan") {
  const auto body = [](const Tensor& xs) {
    const auto step = [](const Tensor& total, const Tensor& x) {
      return std::pair{
          total + cond(x > 0, [&] { return WrongSquare::apply(x, 1.0); }, [&] { return x; }), std::tuple{}};
    };
    return scan(step, zeros({}), xs).first;
  };
  check_own_gradient(body, floats({3, -1, 4}), {{9, 1, 16}});
}

struct OwnForward {
  WICK_MODULE(OwnForward);
  constexpr Tensor forward(const Tensor& x) const { return WrongSquare::apply(x, 2.0); }
};

TEST_CASE("D12: without grad only forward is inlined") {
  CHECK(OwnForward{}(floats({3})) == Elements{{18}});
  const Graph plain = trace([](const Tensor& x) { return x * x * 2.0; }, spec<float, 2>);
  CHECK(trace(OwnForward{}, spec<float, 2>).nodes().size() == plain.nodes().size());
  CHECK(trace(OwnForward{}, spec<float, 2>).count("mul") == 2);
  check_tracers_agree<OwnForward, spec<float, 2>>();
}

/// Gives both of its tensors back, and swaps their gradients.
struct Crossed : Function<Crossed> {
  using Log = std::vector<std::vector<bool>>;

  static std::pair<Tensor, Tensor> forward(Context& ctx, const Tensor& a, Log* log, const Tensor& b) {
    ctx.keep("log", log);
    note(ctx);
    return {a, b};
  }
  static std::pair<Tensor, Tensor> backward(Context& ctx, const Tensor& first, const Tensor& second) {
    note(ctx);
    return {second, first};
  }
  static void note(const Context& ctx) {
    ctx.kept<Log*>("log")->emplace_back(ctx.needs_input_grad().begin(), ctx.needs_input_grad().end());
  }
};

TEST_CASE("D12: needs_input_grad has one flag an argument, and an unused result has a gradient of zeros") {
  Crossed::Log log;
  const auto f = [&](const Tensor& a, const Tensor& b) { return Crossed::apply(a, &log, b).first.sum() * 5; };
  const Tensor x = floats({1});
  f(x, x);
  CHECK(grad(f)(x, x) == Elements{{0}});
  CHECK(Instance{compile(grad<1>(f), x, x)}.run(x, x) == Elements{{5}});
  CHECK(log == Crossed::Log{{false, false, false},
                            {true, false, false},
                            {true, false, false},
                            {false, false, true},
                            {false, false, true}});
}

struct OwnExp : Function<OwnExp> {
  static Tensor forward(Context& ctx, const Tensor& x) {
    const Tensor y = exp(x);
    ctx.save_for_backward(y, x);
    return y;
  }
  static Tensor backward(Context& ctx, const Tensor& gradient) {
    return gradient * ctx.saved_tensors()[0] * ctx.saved_tensors()[1];
  }
};

TEST_CASE("D12: second order goes through saved arguments and results") {
  // With y' = x y, the second derivative is y + x (x y).
  check_own_gradient([](const Tensor& x) { return grad([](const Tensor& y) { return OwnExp::apply(y).sum(); })(x); },
                     floats({0, 2}), {{1, 5 * std::exp(2.0)}});
}

/// The identity. Its `backward` is whatever it is given.
struct Hooked : Function<Hooked> {
  using Hook = std::function<std::vector<Tensor>(Context&, const Tensor&)>;

  static Tensor forward(Context& ctx, const Tensor& x, const Hook& hook) {
    ctx.keep("hook", hook);
    return x;
  }
  static std::vector<Tensor> backward(Context& ctx, const Tensor& gradient) {
    return ctx.kept<Hook>("hook")(ctx, gradient);
  }
};

Tensor hooked_gradient(const Hooked::Hook& hook) {
  return grad([&](const Tensor& x) { return Hooked::apply(x, hook).sum(); })(floats({1, 2}));
}

TEST_CASE("D12: what backward gives and asks for is checked") {
  using Given = std::vector<Tensor>;
  CHECK(hooked_gradient([](auto&, auto&) { return Given{ones({3, 2}, DType::f64)}; }) == Near{floats({3, 3})});
  CHECK(hooked_gradient([](auto&, auto&) { return Given(1); }) == Elements{{0, 0}});
  CHECK_ERROR("Hooked::backward gives a gradient of shape [3] for an argument of shape [2]",
              hooked_gradient([](auto&, auto&) { return Given{ones({3})}; }));
  CHECK_ERROR("gives 3 gradients, not 2", hooked_gradient([](auto&, auto& g) { return Given{g, g, g}; }));
  CHECK_ERROR("an argument that is no tensor", hooked_gradient([](auto&, auto& g) { return Given{g, g}; }));
  FunctionContext ctx{detail::Pool<bool>{1}};
  ctx.keep("count", 1);
  CHECK_ERROR("nothing was kept as 'size'", ctx.kept<int>("size"));
  CHECK_ERROR("'count' is no double", ctx.kept<double>("count"));
  CHECK_ERROR("there is no argument 1", ctx.needs_input_grad(1));
  CHECK_ERROR("0 tensors were saved, not 2", ctx.saved_tensors<2>());
}

TEST_CASE("D12: an allow_in_graph function stays one node, and is differentiated") {
  static constexpr auto square = allow_in_graph<"square">([](const Tensor& x) { return WrongSquare::apply(x, 1.0); });
  const OwnCase module{[](const Tensor& x) { return square(x) + 1; }};
  const Graph graph = trace(module, spec<float, 2>);
  CHECK(graph.count("square") == 1);
  CHECK(graph.count("mul") == 0);
  in_every_way(module, [](auto& run) { CHECK(run(floats({2, 3})) == Elements{{5, 10}}); }, spec<float, 2>);
  check_own_gradient([](const Tensor& x) { return square(x); }, floats({3}), {{9}});
}

/// Each event appends a digit to `log`.
struct Queueing {
  State log{spec<std::int64_t>};
  WICK_MODULE(Queueing, log);

  Tensor forward(const Tensor& x) {
    const auto hook = [this](int digit) -> Hooked::Hook {
      return [this, digit](FunctionContext& ctx, const Tensor& gradient) {
        ctx.queue_callback([this, digit, &ctx] {
          log = log * 10 + (digit + 2);
          if (digit == 1) ctx.queue_callback([this] { log = log * 10 + 5; });
        });
        log = log * 10 + digit;
        return std::vector{gradient};
      };
    };
    grad([&](const Tensor& y) { return Hooked::apply(Hooked::apply(y, hook(2)), hook(1)).sum(); })(x);
    return log;
  }
};

TEST_CASE("D13: callbacks run once, in order, after the backward pass") {
  const auto check = [](auto& run) {
    CHECK(run(floats({1})).template item<std::int64_t>() == 12345);
    CHECK(run(floats({1})).template item<std::int64_t>() == 1234512345);
  };
  in_every_way(Queueing{}, check, spec<float, 1>);
}

struct EarlyCallback : Function<EarlyCallback> {
  static Tensor forward(Context& ctx, const Tensor& x) {
    ctx.queue_callback([] {});
    return x;
  }
  static Tensor backward(Context&, const Tensor& gradient) { return gradient; }
};

TEST_CASE("D13: queue_callback is an error outside a backward pass") {
  const auto early = [](const Tensor& x) { return EarlyCallback::apply(x); };
  CHECK_ERROR("only during a backward pass", early(floats({1})));
  CHECK_ERROR("only during a backward pass", grad(early)(floats({1})));
  CHECK_ERROR("only during a backward pass", trace(grad(early), spec<float, 1>));
  FunctionContext late{detail::Pool<bool>{0}};
  hooked_gradient([&](FunctionContext& ctx, const Tensor& gradient) {
    late = ctx;
    return std::vector{gradient};
  });
  CHECK_ERROR("only during a backward pass", late.queue_callback([] {}));
}

}  // namespace
