// Random programs must give the same results, state and native calls eagerly, from bytecode and node by node. They
// compute on small integers, so that "the same" is exact and no branch depends on rounding.
#include <map>
#include <random>

#include <wick/passes/inline.hpp>
#include <wick/passes/layout.hpp>
#include <wick/runtime/linked.hpp>

#include "passes/graph_count.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;

/// The values in sight: matrices of [3, 2], and tall ones of [n, 2].
struct Scope {
  std::vector<Tensor> fixed;
  std::vector<Tensor> tall;
};

/// A leaf that has state and control flow of its own.
struct Mixer {
  State last{3, 2};
  WICK_MODULE(Mixer, last);

  Tensor forward(const Tensor& a, const Tensor& b) {
    const Tensor mixed = remainder(a + last, 7);
    cond(remainder(b.sum(), 2) == 0, [&] { last = b; }, [] {});
    return mixed;
  }
};

constexpr auto reversed =
    wrap<"reversed">([](View x, Output y) { std::ranges::reverse_copy(x.span<float>(), y.span<float>().begin()); },
                     [](ShapeRule&, RuleType x) { return x; });

/// It remembers every call in order, so that one which is dropped, merged or moved shows.
struct Ledger {
  WICK_CLASS(Ledger, "test::Ledger", add, draw);
  std::vector<int> calls;

  void add(const Tensor& x) { calls.push_back(x.sum().item<int>()); }
  int draw() {
    calls.push_back(-1);
    return static_cast<int>(calls.size() % 7);
  }
  static FlatState flatten() { return {}; }
};

struct FakeLedger {
  explicit FakeLedger(const FlatState&) {}
  static void add(const Tensor&) {}
  static int draw() { return 0; }
};

struct RandomProgram {
  std::uint32_t seed = 0;
  std::array<State, 3> states{State{3, 2}, State{spec<float, 3, 2>, 1.0}, State{3, 2}};
  State wide{700, 3, 2};
  Buffer frozen{spec<float, 3, 2>, 2.0};
  Attribute<int> knob{1};
  Mixer mixer{};
  Opaque<Ledger> ledger{Ledger{}};
  WICK_MODULE(RandomProgram, seed, states, wide, frozen, knob, mixer, ledger);

  std::vector<Tensor> forward(const Tensor& fixed, const Tensor& tall) {
    const Scope last = block(seed, {{fixed, frozen}, {tall}}, 0);
    std::vector<Tensor> results{last.fixed.end() - 2, last.fixed.end()};
    results.push_back(last.tall.back());
    results.push_back(full({}, ledger.draw(), DType::f32));
    if (seed % 2 == 0) results.insert(results.end(), states.begin(), states.end());
    return results;
  }

  // Each region draws from its own generator, so the program does not depend on which branches run.
  Scope block(std::uint32_t block_seed, Scope scope, int depth) {
    std::minstd_rand random{block_seed * 7919 + 1};
    random.discard(3);
    for (int count = depth == 0 ? 14 : 4; count > 0; --count) {
      if (depth < 3 && random() % 5 == 0) add_control(random, scope, depth + 1);
      else add_operation(random, scope);
    }
    return scope;
  }

  static Tensor pick(std::minstd_rand& random, const std::vector<Tensor>& values) {
    return values[values.size() - 1 - random() % std::min<std::size_t>(values.size(), 4)];
  }

  /// Large enough to be fused.
  static Tensor through_chain(const Tensor& a, const Tensor& b) {
    const Tensor sum = a.expand({700, 3, 2}) + b;
    return abs(sum * sum - sum * 3);
  }

  void add_operation(std::minstd_rand& random, Scope& scope) {
    const Tensor a = pick(random, scope.fixed);
    const Tensor b = pick(random, scope.fixed);
    const Tensor tall = pick(random, scope.tall);
    State& state = states[random() % 3];
    const auto row = random() % 3;
    const auto add = [&](const Tensor& value) { scope.fixed.push_back(remainder(value, 7)); };
    switch (random() % 26) {
      case 0: return add(a + b);
      case 1: return add(a * b + knob);
      case 2: return add(matmul(a, b.narrow(0, 1, 2)));
      case 3: return add(tall.sum(0) + a + tall.size(0));
      case 4: return add(frozen * 3 + arange(2));
      case 5: return scope.fixed.push_back(a.reshape({6, 1}).t().reshape({3, 2}));
      case 6:
      case 7: return scope.fixed.push_back(state);
      case 8: state = a; return;
      case 9: state = remainder(state + a, 7); return;
      case 10: state = slice_scatter(state, a.narrow(0, 0, 1), 0, row, row + 1); return;
      case 11: return scope.fixed.push_back(select_scatter(a, b.select(0, 2) + 1, 0, row));
      case 12: return scope.fixed.push_back(select_scatter(state, a.select(0, 0), 0, row));
      case 13: return add(a.narrow(0, 0, to_size(remainder(b.sum(), 4).to(DType::i64), 3)).sum(0) + b);
      case 14: return scope.tall.push_back(remainder(tall * a.select(0, row) + 1, 7));
      case 15: return scope.fixed.push_back(mixer(a, b));
      case 16: return scope.fixed.push_back(reversed(a));
      case 17: return scope.tall.push_back(reversed(tall));
      case 18: return ledger.add(a);
      case 19: return add(a + ledger.draw());
      case 20: return scope.fixed.push_back(cat({a, b}).narrow(0, row, 3));
      case 21: return scope.fixed.push_back(cat({state.narrow(0, 1, 2), a.narrow(0, row, 1)}));
      case 22: return add(through_chain(a, b.select(0, row)).amax(0));
      case 23: wide = minimum(abs(wide - a) + b.narrow(1, 1, 1), 9); return;
      case 24: return add(through_chain(wide, a).select(0, row) + wide.select(0, -1));
      default: return scope.tall.push_back(cat({a, tall}).slice(0, 1, -2));
    }
  }

  void add_control(std::minstd_rand& random, Scope& scope, int depth) {
    using Carried = std::tuple<Tensor, Tensor, Tensor>;
    const auto first = static_cast<std::uint32_t>(random());
    const Tensor chooser = pick(random, scope.fixed).sum();
    const Carried start{pick(random, scope.fixed), pick(random, scope.fixed), pick(random, scope.tall)};
    const auto run = [&](std::uint32_t inner_seed, const Carried& given) {
      Scope inner = scope;
      inner.fixed.insert(inner.fixed.end(), {std::get<0>(given), std::get<1>(given)});
      inner.tall.push_back(std::get<2>(given));
      inner = block(inner_seed, inner, depth);
      std::minstd_rand choice{inner_seed + 1};
      return Carried{pick(choice, inner.fixed), pick(choice, inner.fixed), pick(choice, inner.tall)};
    };
    const auto step = [&](const Carried& carried, const Tensor& row) {
      const Carried next =
          run(first, {std::get<0>(carried), remainder(std::get<1>(carried) + row, 7), std::get<2>(carried)});
      return std::pair{next, std::get<0>(next).select(0, 1)};
    };
    Carried result;
    Tensor rows;
    switch (random() % 5) {
      case 0:
      case 1:
        result =
            cond(remainder(chooser, 2) == 0, [&] { return run(first, start); }, [&] { return run(first + 1, start); });
        break;
      case 2:
        result = while_loop([](const auto& now) { return now.first > 0; },
                            [&](const auto& now) { return std::pair{now.first - 1, run(first, now.second)}; },
                            std::pair{remainder(chooser, 3), start})
                     .second;
        break;
      case 3:
        std::tie(result, rows) = scan(step, start, std::get<2>(start));
        std::get<2>(result) = remainder(std::get<2>(result) + rows, 7);
        break;
      default:
        std::tie(result, rows) = scan(step, start, std::get<1>(start).narrow(0, 0, 1 + first % 2));
        std::get<0>(result) = remainder(std::get<0>(result) + rows.sum(0), 7);
    }
    scope.fixed.insert(scope.fixed.end(), {std::get<0>(result), std::get<1>(result)});
    scope.tall.push_back(std::get<2>(result));
  }
};

Tensor small_integers(std::minstd_rand& random, int rows) {
  std::vector<float> values(2 * static_cast<std::size_t>(rows));
  for (float& value : values) value = static_cast<float>(random() % 7);
  return tensor(values, {rows, 2});
}

bool same(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  return std::ranges::equal(a, b, [](const Tensor& x, const Tensor& y) {
    return x.shape() == y.shape() && std::ranges::equal(x.span<float>(), y.span<float>());
  });
}

/// Runs a graph in one of the ways that must agree, and keeps a module's state up to date with it.
struct Way {
  const char* name;
  std::optional<Instance> instance{};
  std::unique_ptr<Interpreter> interpreter{};

  std::vector<Tensor> run(const Tensor& fixed, const Tensor& tall) {
    if (!instance) return interpreter->run<std::vector<Tensor>>(fixed, tall);
    detail::fill_arena_with_nan(*instance);
    return instance->run<std::vector<Tensor>>(fixed, tall);
  }

  void check_state(const RandomProgram& expected) const {
    RandomProgram actual;
    if (instance) copy_state(*instance, actual);
    for (std::size_t index = 0; !instance && index < actual.states.size(); ++index)
      actual.states[index] = interpreter->module().get("states." + std::to_string(index));
    REQUIRE(same({actual.states.begin(), actual.states.end()}, {expected.states.begin(), expected.states.end()}));
    if (instance) REQUIRE(actual.ledger->calls == expected.ledger->calls);
  }
};

TEST_CASE("random graphs give the same results eagerly, from bytecode with passes on and off, and node by node") {
  FakeRegistry fakes;
  fakes.add<Ledger, FakeLedger>();
  const wick::Tracer tracer{[](const ModuleInfo& module, std::string_view) { return module.is<Mixer>(); }};
  // With leaves left in, each of these sees what it never does inside `compile`.
  constexpr bool (*passes[])(Graph&) = {remove_dead_code, merge_common_subexpressions, detail::inline_regions,
                                        detail::simplify_layout};
  std::map<std::string, int> seen;
  for (std::uint32_t seed = 0, count = test::random_graph_count(200); seed < count; ++seed) {
    RandomProgram eager{seed};
    const Graph graph = tracer.trace(with_fakes(eager, fakes), spec<float, 3, 2>, spec<float, dim("n", 3), 2>);
    graph.check();
    for (const Node node : graph.nodes()) ++seen[std::string{graph.operation(node)}];
    Graph rewritten = graph;
    passes[seed % 4](rewritten);
    rewritten.check();
    const Program roomy = compile(with_fakes(eager, fakes), spec<float, 3, 2>, spec<float, dim("n", 50), 2>);
    Way ways[]{{"bytecode", Instance{compile(eager, graph, CompileOptions{.optimize = false})}},
               {"optimised bytecode", Instance{compile(eager, graph)}},
               {"bytecode after one pass", Instance{compile(eager, rewritten, CompileOptions{.optimize = false})}},
               {"bytecode with lower bounds", Instance{detail::value_or_raise(roomy.with_bounds({dim("n", 3)}))}},
               {"interpreter", {}, std::make_unique<Interpreter>(eager, seed % 8 < 4 ? graph : rewritten)}};
    CHECK((operators_of(graph) | operators_of(ways[1].instance->program())) == operators_of(graph));
    for (const detail::runtime::LinkedStep& step : detail::linked_of(ways[1].instance->program()).steps)
      if (step.name == "pointwise_chain") ++seen[step.writes_slot ? "chain in a slot" : "chain"];
    std::minstd_rand random{seed + 1};
    for (const int rows : {2, 0, 3, 1}) {
      const Tensor fixed = small_integers(random, 3);
      const Tensor tall = small_integers(random, rows);
      const std::vector<Tensor> expected = eager(fixed, tall);
      for (Way& way : ways) {
        INFO("seed ", seed, ", ", rows, " rows, ", std::string{way.name}, "\n", graph);
        REQUIRE(same(way.run(fixed, tall), expected));
        way.check_state(eager);
      }
    }
  }
  for (const char* kind : {"cond", "loop", "scan", "set_attr", "to_size", "select_scatter", "call_module", "reversed",
                           "call_method", "chain", "chain in a slot"})
    CHECK(seen[kind] > 100);
}

}  // namespace
