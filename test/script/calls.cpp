// Calls that are not inlined: host and unused methods, interfaces, and programs as children.
#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto input_spec = spec<float, 2>;
constexpr auto some = spec<float, dim("n", 4)>;

struct Logger {
  std::vector<float>* log = nullptr;
  float threshold = 1.5F;
  State seen{};
  Attribute<int> kept{0};
  WICK_MODULE(Logger, ignore(log), threshold, seen, kept, host(note), host(above), host(largest));

  void note(const Tensor& x) const { log->push_back(x.sum().item<float>() + seen.item<float>()); }
  double largest(const Tensor& x, double floor) const {
    if (x.numel() == 0) throw std::invalid_argument{"there is nothing here"};
    return std::max(x.amax().item<double>(), floor);
  }
  Tensor above(const Tensor& x) {
    std::vector<float> picked;
    std::ranges::copy_if(x.span<float>(), std::back_inserter(picked), [&](float value) { return value > threshold; });
    kept += picked.size();
    return tensor(picked);
  }

  Tensor forward(const Tensor& x) {
    seen += 100;
    call<"note">(*this, x);
    const Tensor picked = call<"above">(*this, x, returns(some));
    return picked * call<"largest">(*this, x, kept);
  }
};

struct Logged {
  Logger logger;
  WICK_MODULE(Logged, logger);
  Tensor forward(const Tensor& x) { return logger(x) + 1; }
};

TEST_CASE("S11: a host method stays a call into C++, and sees its module's constants and state") {
  std::vector<float> log;
  const Logged net{{&log}};
  const auto check = [&](auto& run) {
    CHECK(log.empty());
    CHECK(run(floats({1, 2, 3})) == Elements{{7, 10}});
    CHECK(run(floats({2, 2})) == Elements{{9, 9}});
    CHECK(std::exchange(log, {}) == std::vector{106.F, 204.F});
  };
  in_every_way(net, check, some);
  ScriptModule scripted = script(net, some);
  check(scripted);
  const Program program = lower(scripted);
  CHECK_FALSE(program.realtime());
  CHECK_CONTAINS(disassemble(program), "host logger.above");
  CHECK_ERROR("logger: largest: there is nothing here", Instance{program}.run(zeros({0})));
}

struct Misdeclared {
  WICK_MODULE(Misdeclared, host(twice));
  static Tensor twice(const Tensor& x) { return cat({x, x}); }
  Tensor forward(const Tensor& x) const { return call<"twice">(*this, x); }
};

TEST_CASE("S11: a host method that gives another type than was declared is an error") {
  CHECK_ERROR("expected f32[2], but got f32[4]; say what the method gives",
              Instance{compile(Misdeclared{}, input_spec)}.run(ones({2})));
  CHECK_ERROR("expected f32[2], but got f32[4]", script(Misdeclared{}, input_spec)(ones({2})));
}

struct Guarded {
  WICK_MODULE(Guarded, unused(slow_path));
  Tensor slow_path(const Tensor& x) const { return x * x.sum().item<float>(); }
  constexpr Tensor forward(const Tensor& x) const {
    return cond(x.sum() > 0, [&] { return x + 1; }, [&] { return call<"slow_path">(*this, x); });
  }
};

TEST_CASE("S11: an unused method is not traced, and raises only when it is reached") {
  in_every_way(Guarded{}, [](auto& run) { CHECK(run(floats({1, 2})) == Elements{{2, 3}}); }, some);
  CHECK(Guarded{}(floats({-2})) == Elements{{4}});
  for (const bool optimize : {false, true}) {
    const Program program = compile(Guarded{}, some, CompileOptions{optimize});
    CHECK(program.realtime());
    CHECK_ERROR("the method slow_path is listed as unused", Instance{program}.run(floats({-2})));
  }
  CHECK_ERROR("the method slow_path is listed as unused", script(Guarded{}, some)(floats({-2})));
  check_tracers_agree<Guarded, some>();
}

struct Head {
  Tensor forward(const Tensor& x);
  std::pair<Tensor, Scalar> score(const Tensor& x, const Scalar& scale) const;
  WICK_INTERFACE(Head, forward, score);
};

template <int Factor>
struct Times {
  Parameter weight{spec<float>, Factor};
  State calls{};
  WICK_MODULE(Times, weight, calls, method(forward), method(score), method(extra));

  Tensor forward(const Tensor& x) {
    calls += 1;
    return x * weight + calls;
  }
  std::pair<Tensor, Scalar> score(const Tensor& x, const Scalar& scale) const {
    return {x.sum() * scale, scale * Factor};
  }
  Tensor extra() const { return weight; }
};

struct Widening : Times<1> {
  WICK_MODULE(Widening, base(Times<1>));
  std::pair<Tensor, Scalar> score(const Tensor& x, const Scalar& scale) const { return {x.reshape({-1, 1}), scale}; }
};

struct Backbone {
  int* traces = nullptr;
  State total{};
  Interface<Head> head{Times<2>{}};
  Attribute<double> scale{1.0};
  WICK_MODULE(Backbone, ignore(traces), total, head, scale);

  Tensor forward(const Tensor& x) {
    if (traces && is_tracing()) ++*traces;
    total += 10;
    const Tensor y = head(x) + total;
    const auto [sum, factor] = head.score(x, scale);
    return cond(sum > 100, [&, factor = factor] { return y + head(x.sum()) * factor; }, [&] { return y; });
  }
};

template <class T>
concept OffersExtra = requires(T& head) { head.extra(); };

TEST_CASE("S15: an interface child is called and never inlined, and shows only the interface's methods") {
  const auto check = [](auto& run) {
    CHECK(run(floats({1, 2})) == Elements{{13, 15}});
    CHECK(run(floats({200})) == Elements{{422 + 403 * 2}});
  };
  in_every_way(Backbone{}, check, some);
  ScriptModule scripted = script(Backbone{}, some);
  check(scripted);
  CHECK(scripted.graph().count("call_method") == 3);
  CHECK(scripted["head"].names().empty());
  CHECK(scripted["head"].method_names() == std::vector<std::string>{"forward", "score"});
  static_assert(OffersExtra<Times<2>> && !OffersExtra<Interface<Head>>);

  const Program program = lower(scripted);
  CHECK(program.methods().size() == 1);
  CHECK(program.realtime());
  CHECK_CONTAINS(disassemble(program), "= head.forward(f32[d0<=4])");
  Instance model{program};
  const float x[]{200};
  CHECK(count_allocations([&] { return model.invoke({View{x, {1}}}); }) == 0);

  Backbone net;
  copy_state(model, net);
  CHECK(net(floats({0})) == Elements{{23}});
  CHECK(named_parameters(net)[0].first == "head.weight");
  net.head = Times<3>{};
  CHECK(concrete_type(net) == concrete_type(Backbone{}));
}

TEST_CASE("S15: swapping the child changes the next result, keeps the state, and does not trace the parent again") {
  int traces = 0;
  TypeStore store;
  ScriptModule scripted = script(Backbone{&traces}, some);
  const Program program = lower(scripted, {.store = &store});
  Instance model{program};
  const Tensor x = floats({1, 2});
  CHECK(model.run(x) == Elements{{13, 15}});
  swap_child<Head>(model, "head", Times<5>{});
  CHECK(model.run(x) == Elements{{26, 31}});
  CHECK(model.get(*model.program().slot("scale")).span<double>()[0] == 1.0);
  CHECK(Instance{program}.run(x) == Elements{{13, 15}});
  CHECK(Instance{with_child<Head>(program, "head", Times<3>{})}.run(x) == Elements{{14, 17}});

  const int lowerings = store.lowerings();
  swap_child<Head>(scripted, "head", Times<2>{{spec<float>, 4.0}});
  CHECK(Instance{lower(scripted, {.store = &store})}.run(x) == Elements{{15, 19}});
  CHECK(scripted(x) == Elements{{15, 19}});
  CHECK(store.lowerings() == lowerings);
  CHECK(traces == 1);
}

struct Other {
  Tensor forward(const Tensor& x);
  WICK_INTERFACE(Other, forward);
};

TEST_CASE("S15: a module that does not conform is refused, naming the method") {
  Instance model{compile(Backbone{}, some)};
  CHECK_ERROR("head: the new module does not conform: score gives f32[<=4, 1]",
              swap_child<Head>(model, "head", Widening{}));
  CHECK_ERROR("it has no method score", swap_child<Head>(model, "head", script(Times<3>{}, some)));
  CHECK_ERROR("it has no method score", swap_child<Head>(model, "head", compile(Times<3>{}, some)));
  CHECK_ERROR("the interface is", swap_child<Other>(model, "head", Times<3>{}));
  CHECK_ERROR("only an Interface can be swapped", swap_child<Head>(model, "total", Times<3>{}));
  CHECK_ERROR("the interfaces are: head", swap_child<Head>(model, "hed", Times<3>{}));
  CHECK(model.run(floats({1, 2})) == Elements{{13, 15}});
}

struct Twins {
  std::array<Interface<Other>, 2> parts{Times<2>{}, Times<2>{{spec<float>, 3.0}}};
  WICK_MODULE(Twins, parts);
  Tensor forward(const Tensor& x) { return parts[1](parts[0](x)); }
};

TEST_CASE("S5: two interface children of one concrete type are lowered once") {
  for (const bool share : {true, false}) {
    TypeStore store;
    Instance model{compile(Twins{}, input_spec, CompileOptions{.store = &store, .share_code = share})};
    CHECK(model.run(floats({1, 2})) == Elements{{10, 16}});
    CHECK(store.lowerings() == (share ? 2 : 3));
  }
}

struct Around {
  ProgramModule inner;
  ScriptModule scripted;
  WICK_MODULE(Around, inner, scripted);
  Tensor forward(const Tensor& x) const {
    const Tensor y = inner(x).reshape({x.size(0), 1});
    return y + scripted(x).unsqueeze(1);
  }
};

TEST_CASE("S17: a program gives back its module tree, and can be a child of a new module") {
  const Program program = compile(Backbone{}, some);
  std::string tree;
  for (const Program::Member& member : program.members())
    tree += member.path + ':' + detail::name_of(member.kind) + ' ';
  CHECK(tree == ":module total:State head:Interface head.weight:Parameter head.calls:State scale:Attribute ");
  CHECK(program.members()[0].class_name.ends_with("Backbone"));
  CHECK(program.members()[5].spec->dtype == DType::f64);

  const Around net{ProgramModule{program}, script(Backbone{}, some)};
  const auto check = [](auto& run) {
    CHECK(run(floats({1, 2})) == Elements{{26, 30}, Shape{2, 1}});
    CHECK(run(floats({1})) == Elements{{48}, {1, 1}});
  };
  in_every_way(net, [&](auto& run) { check(run), run.reset(), check(run); }, spec<float, dim("m", 2)>);
  ScriptModule scripted = script(net, spec<float, dim("m", 2)>);
  check(scripted);
  CHECK_ERROR("expected f32[<=4], but got f32[5]", trace(net, spec<float, 5>));

  Instance model{compile(net, input_spec)};
  swap_child<Head>(model, "inner.head", Times<5>{});
  CHECK(model.run(floats({1, 2})) == Elements{{29, 36}, {2, 1}});
  Instance twins{compile(Twins{}, input_spec)};
  swap_child<Other>(twins, "parts.0", program);
  CHECK(twins.run(floats({1, 2})) == Elements{{40, 46}});
}

TEST_CASE("S15: a scripted module refuses a graph whose calls its interface was not scripted for") {
  const ScriptModule scripted = script(Backbone{}, spec<float, 2>);
  CHECK(script(scripted, scripted.graph())(floats({1, 2})) == Elements{{13, 15}});
  CHECK_ERROR("head: the interface was not scripted for forward(f32[3])",
              script(scripted, trace(Backbone{}, spec<float, 3>)));
}

TEST_CASE("F14: an interpreter of an interface runs what is behind it") {
  Interpreter interpreter{script(Backbone{}, spec<float, 2>)["head"]};
  CHECK(interpreter.run(floats({1, 2})) == Elements{{3, 5}});
  interpreter.set("weight", full({}, 3.0));
  CHECK(interpreter.run(floats({1, 2})) == Elements{{5, 8}});
}

}  // namespace
