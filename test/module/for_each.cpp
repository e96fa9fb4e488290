#include <map>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Paths = std::vector<std::string>;

struct Twig {
  Parameter weight{spec<float, 2>, 1.0};
  Buffer mean{spec<float, 2>, 2.0};
  State last{2};
  Attribute<int> steps{3};
  double slope = 0.5;
  WICK_MODULE(Twig, weight, mean, last, steps, slope);
  constexpr Tensor forward(const Tensor& x) const { return x * weight; }
};

struct Bush {
  std::vector<Twig> twigs{Twig{}};
  std::optional<Twig> spare;
  nn::Sequential<nn::ReLU, nn::Linear> head{{}, {2, 2}};
  nn::ModuleDict<Parameter> gains{{"left", Parameter{2}}};
  nn::GRU memory{2, 2, {.bias = false}};
  WICK_MODULE(Bush, twigs, spare, named(head, "top.head"), gains, memory);
};

template <class M>
Paths parameter_paths(const M& module) {
  Paths paths;
  for_each_tensor(module, [&]<class T>(std::string_view path, const T&) {
    if (std::is_same_v<T, Parameter>) paths.emplace_back(path);
  });
  return paths;
}

TEST_CASE("for_each_module gives parents first, through containers and Sequential") {
  Bush bush;
  bush.spare.emplace();
  Paths paths;
  for_each_module(bush, [&](std::string_view path, auto&) { paths.emplace_back(path); });
  // What is below the GRU is its own affair.
  std::erase_if(paths, [](const std::string& path) { return path.starts_with("memory."); });
  CHECK(paths == Paths{"", "twigs.0", "spare", "top.head", "top.head.0", "top.head.1", "memory"});

  for_each_module(bush, []<class M>(std::string_view, M& module) {
    if constexpr (std::is_same_v<M, Twig>) module.slope = 4;
  });
  CHECK(bush.twigs[0].slope + bush.spare.value().slope == 8);
  for_each_module(std::as_const(bush), []<class M>(std::string_view, M&) { static_assert(std::is_const_v<M>); });
}

TEST_CASE("for_each_tensor gives each kind of member in its own type, under the paths of named_parameters") {
  Twig twig;
  Paths seen;
  for_each_tensor(twig, [&]<class T>(std::string_view path, T& member) {
    seen.push_back(std::string{path} + ' ' + detail::name_of(T::wick_kind));
    member = 7;
  });
  CHECK(seen == Paths{"weight Parameter", "mean Buffer", "last State", "steps Attribute"});
  CHECK(twig.mean == Elements{{7, 7}});
  CHECK(twig.steps.value() == 7);
  for_each_tensor(std::as_const(twig), []<class T>(std::string_view, T&) { static_assert(std::is_const_v<T>); });

  const Bush bush;
  const Paths expected{"twigs.0.weight", "top.head.1.weight",   "top.head.1.bias",
                       "gains.left",     "memory.weight_ih_l0", "memory.weight_hh_l0"};
  CHECK(parameter_paths(bush) == expected);
  CHECK(std::ranges::equal(named_parameters(bush), expected, {}, [](const auto& entry) { return entry.first; }));
}

TEST_CASE("the visitors work in constant evaluation") {
  static_assert([] {
    Bush first, second;
    second.twigs[0].steps = 9;
    std::size_t modules = 0, letters = 0;
    for_each_module(first.head, [&](std::string_view, auto&) { ++modules; });
    for_each_tensor(Twig{}, [&](std::string_view path, auto&) { letters += path.size(); });
    for_each_tensor(first, second, [](std::string_view path, auto& to, const auto& from) {
      if (path == "twigs.0.steps") to = from;
    });
    return modules == 3 && letters == 19 && first.twigs[0].steps.value() == 9;
  }());
}

TEST_CASE("for_each_tensor pairs two trees, each as const as its root, whatever their constants") {
  Twig first, second{.slope = 2};
  second.weight = floats({3, 4});
  freeze(second);
  for_each_tensor(first, second, []<class T>(std::string_view, T& a, T& b) {
    if constexpr (std::is_same_v<T, Parameter>) b = (a += b) * 2;
  });
  CHECK(first.weight == Elements{{4, 5}});
  CHECK(second.weight == Elements{{8, 10}});
  for_each_tensor(first, std::as_const(second), []<class A, class B>(std::string_view, A&, B&) {
    static_assert(!std::is_const_v<A> && std::is_same_v<const A, B>);
  });
}

TEST_CASE("two trees with different members are refused before any call") {
  int calls = 0;
  const auto error_after = [&calls](void (*change)(Bush&)) {
    Bush first, second;
    change(second);
    return error_of([&] { for_each_tensor(first, second, [&](std::string_view, auto&, auto&) { ++calls; }); });
  };
  CHECK_CONTAINS(error_after([](Bush& bush) { bush.twigs.emplace_back(); }),
                 "'twigs' has length 1 in the first and 2 in the second");
  CHECK_CONTAINS(error_after([](Bush& bush) { bush.twigs.clear(); }), "'twigs' has length 1 in the first and 0");
  CHECK_CONTAINS(error_after([](Bush& bush) { bush.head.get<1>().bias.reset(); }),
                 "'top.head.1.bias' is Parameter f32[2] in the first and None in the second");
  CHECK_CONTAINS(error_after([](Bush& bush) { bush.gains = {{"right", Parameter{2}}}; }),
                 "the first has 'gains.left' where the second has 'gains.right'");
  CHECK(calls == 0);
}

struct Graft {
  Tensor forward(const Tensor& x) const;
  WICK_INTERFACE(Graft, forward);
};

struct Grafted {
  Interface<Graft> shoot{Twig{}};
  WICK_MODULE(Grafted, shoot);
};

TEST_CASE("for_each_tensor reaches behind an interface") {
  Grafted first;
  const Grafted second;
  CHECK(parameter_paths(first) == Paths{named_parameters(first).at(0).first});
  for_each_tensor(first, second, [](std::string_view, auto& to, const auto& from) { to = from + 4; });
  CHECK(first.shoot(floats({1, 2})) == Elements{{5, 10}});
  CHECK(second.shoot(floats({1, 2})) == Elements{{1, 2}});
}

struct Shadowed {
  Twig fast, slow;
  WICK_MODULE(Shadowed, fast, slow);

  constexpr Tensor forward(const Tensor& x) {
    fast.weight = x;
    for_each_tensor(slow, fast, []<class T>(std::string_view, T& to, const T& from) {
      if constexpr (std::is_same_v<T, Parameter>) to = (to + from) / 2;
    });
    return slow.weight;
  }
};

TEST_CASE("what a visitor assigns inside forward is recorded") {
  in_every_way(
      Shadowed{},
      [](auto& run) {
        CHECK(run(floats({3, 5})) == Elements{{2, 3}});
        CHECK(run(floats({4, 7})) == Elements{{3, 5}});
      },
      spec<float, 2>);
  check_tracers_agree<Shadowed, spec<float, 2>>();
}

}  // namespace
