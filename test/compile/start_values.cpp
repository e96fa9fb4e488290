// What `compile` and `jit` make of a module's present values: states set by hand, ignored members, and const.
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Totalling {
  State total{2};
  WICK_MODULE(Totalling, total);

  Tensor forward(const Tensor& x) { return total = total + x; }
};

struct Preset : Totalling {
  WICK_MODULE(Preset, base(Totalling));

  Preset() { total = floats({5, 6}); }
};

struct Totals {
  Tensor forward(const Tensor& x);
  WICK_INTERFACE(Totals, forward);
};

struct BehindTotals {
  Interface<Totals> child;
  WICK_MODULE(BehindTotals, child);

  Tensor forward(const Tensor& x) { return child(x); }
};

TEST_CASE("V3: compile refuses a State that was set by hand, until it is kept or reset, and jit takes it") {
  const Tensor x = floats({1, 2});
  const auto check_module = [&](auto module) {
    CHECK_ERROR("total: this State was assigned outside a call of the module", compile(module, x));
    auto kept = module;
    keep_state(kept);
    CHECK(Instance{compile(kept, x)}.run(x) == Elements{{6, 8}});
    auto dropped = module;
    reset(dropped);
    CHECK(Instance{compile(dropped, x)}.run(x) == Elements{{1, 2}});
    CHECK(wick::jit(module)(x) == Elements{{6, 8}});
  };
  check_module(Preset{});
  check_module(BehindTotals{Preset{}});
  Totalling by_hand;
  by_hand.total = floats({5, 6});
  check_module(by_hand);
  Totalling copied;
  Instance instance{compile(copied, x)};
  instance.run(floats({5, 6}));
  copy_state(instance, copied);
  check_module(copied);
  ScriptModule scripted = script(Totalling{}, x);
  scripted.set("total", floats({5, 6}));
  check_module(scripted);
  CHECK_ERROR("child.total: this State", with_child<Totals>(compile(BehindTotals{Totalling{}}, x), "child", Preset{}));

  auto fast = wick::jit(Preset{}, {.full_graph = true});
  CHECK(fast(x) == Elements{{6, 8}});
}

TEST_CASE("V3: what calls have left in a State is no reason to refuse") {
  const Tensor x = floats({1, 2});
  const auto check_module = [&](auto module) {
    module(x);
    CHECK(wick::jit(module)(x) == Elements{{2, 4}});
    CHECK(Instance{compile(module, x)}.run(x) == Elements{{1, 2}});
  };
  check_module(Totalling{});
  check_module(BehindTotals{Totalling{}});
  check_module(script(Totalling{}, x));
}

struct Unlisting {
  double gain = 2;
  WICK_MODULE(Unlisting, ignore(gain));

  constexpr Tensor forward(const Tensor& x) const { return x * gain; }
};

TEST_CASE("V2: a graph is refused for a module whose ignored member has another value") {
  const Graph in_compiler = static_trace<Unlisting, spec<float, 1>>;
  for (const Graph& graph : {in_compiler, trace(Unlisting{}, spec<float, 1>)}) {
    CHECK(Instance{compile(Unlisting{}, graph)}.run(floats({3})) == Elements{{6}});
    CHECK_ERROR("gain: this ignored member differs", compile(Unlisting{5}, graph));
    CHECK_ERROR("gain: this ignored member differs", Interpreter(Unlisting{5}, graph));
  }
}

struct Normalising {
  Tensor forward(const Tensor& x) const;
  WICK_INTERFACE(Normalising, forward);
};

struct BehindNormalising {
  Interface<Normalising> child;
  WICK_MODULE(BehindNormalising, child);

  Tensor forward(const Tensor& x) const { return child(x); }
};

TEST_CASE("V19: neither jit nor an interface writes a module that is const") {
  nn::BatchNorm1d norm{1};
  initialize(norm, 0);
  train(norm);
  const Tensor x = floats({1, 3}).reshape({2, 1});
  CHECK_ERROR("cannot be called through const", wick::jit(std::as_const(norm))(x));
  BehindNormalising behind{norm};
  CHECK_ERROR("cannot be called through const", std::as_const(behind)(x));
  CHECK(named_buffers(behind).at(0).second == Elements{{0}});
  behind(x);
  CHECK(named_buffers(behind).at(0).second == Elements{{0.2}});
  behind.child(x);
  CHECK(named_buffers(behind).at(0).second == Elements{{0.38}});
}

TEST_CASE("V19: a scripted module or a program that is const never writes") {
  const Tensor x = floats({1, 2});
  const auto check = [&](auto stateful, const auto& stateless) {
    CHECK_ERROR("cannot be called through const", std::as_const(stateful)(x));
    CHECK_ERROR("cannot be called through const", std::as_const(stateful).run(x));
    CHECK(stateful(x) == Elements{{1, 2}});
    CHECK(stateful.run(x) == Elements{{2, 4}});
    CHECK(stateless(-x) == Elements{{0, 0}});
  };
  check(script(Totalling{}, x), script(nn::ReLU{}, x));
  check(ProgramModule{compile(Totalling{}, x)}, ProgramModule{compile(nn::ReLU{}, x)});
}

}  // namespace
