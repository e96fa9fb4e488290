// Children that are compiled already, or chosen when the program runs, and what a host method sees of its module.
#include <wick/compile/program_mode.hpp>
#include <wick/runtime/linked.hpp>

#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Step {
  Tensor forward(const Tensor& x);
  WICK_INTERFACE(Step, forward);
};

template <class Child>
struct Holding {
  Child child;
  WICK_MODULE(Holding, child);

  Tensor forward(const Tensor& x) { return child(x); }
};

/// Nothing in its code shows its mode.
struct Moody {
  bool training = false;
  WICK_MODULE(Moody, training);

  Tensor forward(const Tensor& x) const { return training ? x * 2 : x; }
};

constexpr auto two_floats = spec<float, 2>;

Program reloaded(const Program& program, bool debug = false) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("model.wick", "");
  program.save(path, {.debug = debug});
  return detail::value_or_raise(Program::load(path));
}

TEST_CASE("V9: train and eval refuse a program that was compiled in the other mode") {
  for (const bool mode : {false, true}) {
    const Program made = compile(Holding<Moody>{{mode}}, two_floats);
    const Program nested = compile(Holding<ProgramModule>{ProgramModule{made}}, two_floats);
    for (const Program& program : {made, nested, reloaded(made)}) {
      const auto check_parent = [&](auto parent) {
        train(parent, mode);
        CHECK_ERROR("child.training: a program keeps the mode that it was compiled in", train(parent, !mode));
        CHECK(parent(floats({1, 2})) == (mode ? Elements{{2, 4}} : Elements{{1, 2}}));
      };
      const Holding<ProgramModule> direct{ProgramModule{program}};
      check_parent(direct);
      check_parent(Holding<Interface<Step>>{program});
      check_parent(script(direct, two_floats));
    }
  }
  Holding<ProgramModule> modeless{ProgramModule{compile(nn::ReLU{}, two_floats)}};
  CHECK_NOTHROW(train(modeless));
  CHECK_NOTHROW(eval(modeless));
}

TEST_CASE("V9: a file that does not say its mode shows it by what its layers write") {
  for (const bool mode : {false, true}) {
    nn::Dropout dropout{0.5};
    train(dropout, mode);
    const Program program = compile(dropout, two_floats);
    detail::bytecode::Image image = detail::image_of(program);
    std::vector<detail::bytecode::Member> members{image.members.begin(), image.members.end()};
    for (detail::bytecode::Member& member : members)
      if (member.kind == MemberKind::constant) member.blob = detail::bytecode::no_index;
    image.members = members;
    CHECK_NOTHROW(detail::require_mode(image, mode));
    CHECK_ERROR("keeps the mode", detail::require_mode(image, !mode));
  }
}

TEST_CASE("V9: manual_seed reaches the generators of a program, eagerly and once its parent is compiled") {
  nn::Dropout dropout{0.5};
  train(dropout);
  const Tensor x = ones({64});
  const auto check_parent = [&](auto parent) {
    manual_seed(parent, 1);
    Instance compiled{compile(parent, x)};
    const Tensor first = parent(x);
    CHECK(equal(compiled.run(x), first));
    manual_seed(parent, 2);
    CHECK(!equal(parent(x), first));
    manual_seed(parent, 1);
    CHECK(equal(parent(x), first));
  };
  const Program program = reloaded(compile(dropout, x));
  check_parent(Holding<ProgramModule>{ProgramModule{program}});
  check_parent(Holding<Interface<Step>>{program});
}

ScriptModule relu_plus(const Tensor& addend) {
  Graph graph = trace(nn::ReLU{}, two_floats);
  transform_value(graph, graph.outputs()[0], [&](const Tensor& y) { return y + addend; });
  return script(nn::ReLU{}, graph);
}

TEST_CASE("V47: the code of a scripted child is part of its parent's concrete type") {
  using Parent = Holding<ScriptModule>;
  const Tensor x = floats({1, -2});
  const Parent ten{relu_plus(floats({10, 10}))};
  const Parent ten_again{relu_plus(floats({10, 10}))};
  CHECK(concrete_type(ten) == concrete_type(ten_again));
  CHECK(Instance{compile(ten_again, trace(ten, x))}.run(x) == Elements{{11, 10}});
  for (const Parent& other : {Parent{script(nn::ReLU{}, x)}, Parent{relu_plus(floats({10, 11}))}}) {
    CHECK(concrete_type(other) != concrete_type(ten));
    CHECK_ERROR("child: the graph of forward was traced with a scripted child that has other code",
                compile(other, trace(ten, x)));
    CHECK_ERROR("child.child: ", script(Holding<Parent>{other}, trace(Holding<Parent>{ten}, x)));
    CHECK_ERROR("has other code", compile(Parent{script(other, x)}, trace(Parent{script(ten, x)}, x)));
  }
  CHECK(script(ten, x).type() == concrete_type(ten));
}

TEST_CASE("V47: jit follows a scripted module that is replaced by one with other code") {
  const Tensor x = floats({1, -2});
  for (const bool pure : {false, true}) {
    Holding<ScriptModule> parent{relu_plus(floats({10, 10}))};
    auto of_parent = wick::jit(parent, {.pure = pure});
    auto of_child = wick::jit(parent.child, {.pure = pure});
    for (const float addend : {10.F, 20.F, 10.F}) {
      parent.child = relu_plus(floats({addend, addend}));
      CHECK(of_parent(x) == Elements{{addend + 1, addend}});
      CHECK(of_child(x) == Elements{{addend + 1, addend}});
    }
  }
}

struct Weighing {
  Parameter frozen{spec<float>, 100.0};
  Parameter weight{spec<float>, 0.0};
  State calls{spec<float>};
  Parameter other{spec<float>, 0.0};
  WICK_MODULE(Weighing, frozen, weight, calls, other, host(read), method(bump));

  double read() {
    calls = calls + 1;
    return frozen.item<double>() + weight.item<double>() + 10 * other.item<double>() + calls.item<double>() / 8;
  }
  void bump() { other = other + 1; }
  Tensor forward(const Tensor& xs) {
    const auto step = [&](const Tensor& carried, const Tensor& x) {
      const Tensor seen = x * 0 + wick::call<"read">(*this);
      weight = weight + x;
      return std::pair{carried, seen};
    };
    return scan(step, zeros({}), xs).second;
  }
};

template <class Child>
struct Alternating {
  std::vector<Child> now;
  std::vector<Child> next;
  bool assigns = false;
  WICK_MODULE(Alternating, now, next, assigns);

  Tensor forward(const Tensor& x) {
    if (assigns) now[0] = next[0];
    else now.swap(next);
    return now[0](x);
  }
};

TEST_CASE("a method that swaps or assigns its children cannot be traced, and jit runs it eagerly") {
  const auto refuse = [](const auto& first, const auto& second, const char* assigned) {
    Alternating<std::remove_cvref_t<decltype(first)>> net{{first}, {second}};
    CHECK_ERROR("now.0: the method moves or replaces this member", trace(net, two_floats));
    auto fast = wick::jit(net);
    CHECK(fast(floats({3, -2})) == Elements{{6, -4}});
    CHECK(fast(floats({3, -2})) == Elements{{3, -2}});
    net.assigns = true;
    CHECK_ERROR(assigned, trace(net, two_floats));
  };
  refuse(ProgramModule{compile(Moody{}, two_floats)}, ProgramModule{compile(Moody{true}, two_floats)},
         "a ProgramModule cannot be assigned while it is being traced");
  refuse(Interface<Step>{Moody{}}, Interface<Step>{Moody{true}},
         "an interface cannot be assigned while it is being traced");
}

struct Emplacing {
  std::optional<Interface<Step>> child{Moody{}};
  WICK_MODULE(Emplacing, child);

  Tensor forward(const Tensor& x) {
    Tensor y = (*child)(x);
    child.emplace(Moody{true});
    return y;
  }
};

TEST_CASE("a method that makes a new child in the place of the old one cannot be traced") {
  CHECK_ERROR("child: the method moves or replaces this member", trace(Emplacing{}, two_floats));
}

struct Prescaled {
  Parameter weight{two_floats, 3.0};
  bool is_scaled = false;
  WICK_MODULE(Prescaled, weight, is_scaled);

  Tensor forward(const Tensor& x) const {
    if (is_scaled) return x * weight;
    return x * weight * 2;
  }
  Prescaled prepare_for_script() const { return {Parameter{weight * 2}, true}; }
};

TEST_CASE("prepare_for_script can compute with weights behind an interface") {
  Instance model{compile(Holding<Interface<Step>>{Prescaled{}}, two_floats)};
  CHECK(model.run(floats({1, -2})) == Elements{{6, -12}});
}

TEST_CASE("V33: a host method sees the parameters as the program has written them") {
  const auto twice = [](auto& run) {
    CHECK(run(floats({1, 2})) == Elements{{100.125, 101.25}});
    CHECK(run(floats({4, 8})) == Elements{{103.375, 107.5}});
  };
  in_every_way(Holding<Weighing>{}, twice, two_floats);
  in_every_way(Holding<Interface<Step>>{Weighing{}}, twice, two_floats);
  ScriptModule scripted = script(Weighing{}, two_floats);
  twice(scripted);

  Instance both{compile(Weighing{}, method<"forward">(two_floats), method<"bump">())};
  both.run<void>("bump");
  CHECK(both.clone().run("forward", floats({1, 2})) == Elements{{110.125, 111.25}});
  both.reset();
  CHECK(both.run("forward", floats({1, 2})) == Elements{{100.125, 101.25}});
}

struct Meddling {
  Parameter weight{spec<float>, 1.0};
  int factor = 1;
  Interface<Step> child = nn::ReLU{};
  WICK_MODULE(Meddling, weight, factor, child, host(meddle));

  void meddle(int what) {
    if (what == 0) weight = weight + 1;
    if (what == 1) ++factor;
    if (what == 2) child(ones({2}));
  }
  Tensor forward(const Tensor& x, int what) {
    wick::call<"meddle">(*this, what);
    return x * weight * factor;
  }
};

TEST_CASE("V33: a host method cannot change or call what the program has its own copy of") {
  const auto run = [](int what) { return Instance{compile(Meddling{}, two_floats, what)}.run(ones({2}), what); };
  CHECK_ERROR("a host method cannot assign the parameter weight", run(0));
  CHECK_ERROR("a host method cannot change the constant factor", run(1));
  CHECK_ERROR("a host method cannot call an Interface", run(2));
  CHECK(run(3) == Elements{{1, 1}});
  for (const int what : {0, 1}) CHECK(wick::jit(Meddling{})(ones({2}), what) == Elements{{2, 2}});
}

struct Accumulating {
  State total{2};
  WICK_MODULE(Accumulating, total);

  Tensor forward(const Tensor& x) { return total = total + x; }
};

struct Routing {
  nn::ModuleList<Interface<Step>> list{nn::ReLU{}, Accumulating{}, nn::Hardtanh{}};
  Attribute<int> last{0};
  WICK_MODULE(Routing, list, last, method(by_size), method(by_attribute));

  Tensor forward(const Tensor& x, const Scalar& index) { return list[index](x); }
  Tensor by_size(const Tensor& x, const Size& index) { return list[index].forward(x); }
  Tensor by_attribute(const Tensor& x) { return list[++last](x); }
};

TEST_CASE("V50: a list of interfaces takes an index that is known only when the program runs") {
  const Tensor x = floats({3, -2});
  const auto route = [&](auto& run) {
    CHECK(run(x, 0) == Elements{{3, 0}});
    CHECK(run(x, 1) == Elements{{3, -2}});
    CHECK(run(x, 2) == Elements{{1, -1}});
    CHECK(run(x, -1) == Elements{{1, -1}});
    CHECK(run(x, -3) == Elements{{3, 0}});
    CHECK(run(x, -2) == Elements{{6, -4}});
    for (const int index : {3, -4}) CHECK_ERROR("the index is in range for 3 entries", run(x, index));
  };
  in_every_way(Routing{}, route, x, 0);
  auto fast = wick::jit(Routing{});
  route(fast);

  const Program program = compile(Routing{}, method<"by_size">(x, dim("index", 2)), method<"by_attribute">(x));
  Instance model{reloaded(program, true)};
  CHECK(model.run("by_size", x, Size{2}) == Elements{{1, -1}});
  CHECK(model.run("by_attribute", x) == Elements{{3, -2}});
  swap_child<Step>(model, "list.2", Moody{true});
  CHECK(model.run("by_attribute", x) == Elements{{6, -4}});

  Routing net;
  net.list[Size{0}] = Moody{true};
  CHECK(net(x, 0) == Elements{{6, -4}});
  CHECK_ERROR("the index must be an integer", net(x, 0.5));
}

}  // namespace
