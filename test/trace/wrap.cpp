// Wrapped functions, and a user's passes in `compile`.
#include <wick/runtime/linked.hpp>

#include "../../examples/custom_operator/median_filter.hpp"
#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto wrap_samples = spec<float, dim("n", 8)>;

/// A module whose `forward` is a lambda.
template <class Function>
struct Applying {
  WICK_MODULE(Applying);
  constexpr Tensor forward(const Tensor& x) const { return Function{}(x); }
};

template <class Function>
constexpr Applying<Function> applying(Function) {
  return {};
}

constexpr auto same_type = [](ShapeRule&, RuleType x) { return x; };

constexpr auto twice = wrap<"scaled">(
    [](View x, Output y) {
      std::ranges::transform(x.span<float>(), y.span<float>().begin(), [](float v) { return 2 * v; });
    },
    same_type);
constexpr auto thrice = wrap<"scaled">(
    [](View x, Output y) {
      std::ranges::transform(x.span<float>(), y.span<float>().begin(), [](float v) { return 3 * v; });
    },
    same_type);

/// Gives every number that it is handed, in order, and then how many that is.
constexpr auto gather_all = wrap<"gather_all">(
    [](std::tuple<View, double> pair, std::optional<std::tuple<View, int>> extra, Views list,
       const std::array<View, 2>& two, bool flag, Output all, Output count) {
      float* next = all.span<float>().data();
      const auto add = [&](const View& view) { next = std::ranges::copy(view.span<float>(), next).out; };
      add(std::get<0>(pair));
      *next++ = static_cast<float>(std::get<1>(pair));
      if (extra) {
        add(std::get<0>(*extra));
        *next++ = static_cast<float>(std::get<1>(*extra));
      }
      for (const View& item : list) add(item);
      for (const View& item : two) add(item);
      *next++ = flag ? 1 : 0;
      count.span<std::int64_t>()[0] = next - all.span<float>().data();
    },
    [](ShapeRule&, auto pair, auto extra, RuleTypes list, auto two, bool) {
      RuleSize count = std::get<0>(pair).numel() + two[0].numel() + two[1].numel() + 2;
      if (extra) count += std::get<0>(*extra).numel() + 1;
      for (const RuleType& item : list) count += item.numel();
      return std::tuple{RuleType{DType::f32, {count}}, RuleType{DType::i64}};
    });

/// Gives `x` to one place among the arguments, and constants to the rest.
struct Nesting {
  int place = 2;
  WICK_MODULE(Nesting, place);

  constexpr std::tuple<Tensor, Tensor> forward(const Tensor& x) const {
    const auto at = [&](int index) {
      if (index == place) return x;
      return tensor({static_cast<float>(index)});
    };
    const auto [all, count] = gather_all({at(0), 0.5}, std::tuple{at(1), 7}, {at(2), at(3)}, {at(4), at(5)}, true);
    return {all, count};
  }
};

struct Smoothing {
  WICK_MODULE(Smoothing);
  constexpr Tensor forward(const Tensor& x) const { return median_filter(x, 3) + twice(ones({1})); }
};

TEST_CASE("F9: a wrapped function simply runs on real tensors") {
  CHECK(median_filter(floats({1, 2, 90, 3, 4, 5, 0, 7}).reshape({2, 4}), 3) == Elements{{2, 3, 4, 5}, Shape{2, 2}});
  static const Tensor one = floats({1});
  const auto [all, count] = gather_all({one, 2.5}, std::nullopt, {}, {one, floats({3, 4})}, false);
  CHECK(all == Elements{{1, 2.5, 1, 3, 4, 0}});
  CHECK(count.item<int>() == 6);
  CHECK(gather_all({one, 0}, std::nullopt, std::vector(9, one), {one, one}, false)[1].item<int>() == 14);
  CHECK(trace(applying([](const Tensor& x) { return x + twice(one); }), wrap_samples).count("scaled") == 0);
}

TEST_CASE("F9: it is one node if any nested argument is symbolic, and runs from bytecode without allocating") {
  const Tensor x = floats({-1, -2});
  for (int place = 0; place < 6; ++place) {
    std::vector<double> expected;
    for (int index = 0; index < 6; ++index) {
      if (index == place) expected.insert(expected.end(), {-1, -2});
      else expected.push_back(index);
      if (index < 2) expected.push_back(index == 0 ? 0.5 : 7);
    }
    expected.push_back(1);
    const Graph graph = trace(Nesting{place}, wrap_samples);
    CHECK(graph.count("gather_all") == 1);
    CHECK(graph.count("call_function") == 1);
    CHECK(graph.output_shape(0) == Shape{16});
    in_every_way(
        Nesting{place},
        [&](auto& runner) {
          const auto [all, count] = runner.template run<std::tuple<Tensor, Tensor>>(x);
          CHECK(all == Elements{expected});
          CHECK(count == Elements{{10}, Shape{}, DType::i64});
        },
        wrap_samples);
    Instance instance{compile(Nesting{place}, wrap_samples)};
    const View input = x.view();
    CHECK(count_allocations([&] { static_cast<void>(instance.invoke({input})); }) == 0);
    CHECK(instance.output(0).shape() == Shape{10});
  }
}

TEST_CASE("F9: a dynamic size is a symbolic argument too") {
  static constexpr auto count_up = wrap<"count_up">(
      [](std::int8_t, Output y) { std::ranges::generate(y.span<float>(), [next = 0.F]() mutable { return next++; }); },
      [](ShapeRule&, RuleSize count) { return RuleType{DType::f32, {count}}; });
  in_every_way(
      applying([](const Tensor& x) { return count_up(x.size(0) * 20).slice(0, 0, 3); }),
      [](auto& run) {
        CHECK(run(zeros({2})) == Elements{{0, 1, 2}});
        CHECK_ERROR("count_up: an integer argument is not from -128 to 127", run(zeros({7})));
      },
      wrap_samples);
}

TEST_CASE("F9: one shape rule serves eager calls, both tracers and the runtime") {
  check_tracers_agree<Nesting, wrap_samples>();
  static_assert(static_trace<Smoothing, wrap_samples>.output_shape(0) == Shape{6});
  CHECK(Instance{compile(Smoothing{}, static_trace<Smoothing, wrap_samples>)}.run(floats({1, 9, 2})) == Elements{{4}});
  CHECK_CONTAINS((static_error<Smoothing, spec<float, 2>>()), "median_filter: a window of 3 does not fit in f32[2]");
  CHECK_ERROR("median_filter: needs f32, not f64 (wrap.cpp:", trace(Smoothing{}, spec<double, 4>));
  CHECK_ERROR("does not fit", trace(Smoothing{}, spec<float, dim("n", 2)>));
  CHECK_ERROR("dimension -1 is out of range for []", median_filter(zeros({}), 1));
  CHECK_ERROR("the width must be odd", median_filter(zeros({4}), 2));
  in_every_way(
      Smoothing{},
      [](auto& run) {
        CHECK(run(floats({1, 2, 90, 3, 4})) == Elements{{4, 5, 6}});
        CHECK_ERROR("median_filter: a window of 3 does not fit in f32[2]", run(zeros({2})));
        CHECK_ERROR("median_filter: a sample is NaN", run(floats({1, NAN, 2})));
        CHECK(run(floats({3, 1, 2})) == Elements{{4}});
      },
      wrap_samples);
}

TEST_CASE("F9: a scripted module that has a wrapped function runs, and is traced again") {
  ScriptModule scripted = script(Smoothing{}, wrap_samples);
  CHECK(scripted.run(floats({1, 9, 2})) == Elements{{4}});
  CHECK(trace(scripted, wrap_samples).count("median_filter") == 1);
}

TEST_CASE("F9: new sizes and refusals allocate nothing") {
  Instance instance{compile(Smoothing{}, wrap_samples)};
  const float samples[] = {1, 2, 3, 4, NAN};
  for (const int length : {3, 4, 2, 5, 4}) {
    Status status;
    CHECK(count_allocations([&] { status = instance.invoke({View{samples, {length}}}); }) == 0);
    CHECK(static_cast<bool>(status) == (length == 3 || length == 4));
  }
}

TEST_CASE("F9: an exception or a mistake in a kernel or a rule is an error") {
  static constexpr auto faulty = wrap<"faulty">(
      [](View x, Output y) {
        if (x.shape()[0] == 1) throw std::runtime_error{"one"};
        if (x.shape()[0] == 2) throw 2;
        std::ranges::fill(y.span<double>(), 0);
      },
      same_type);
  in_every_way(
      applying([](const Tensor& x) { return faulty(x); }),
      [](auto& run) {
        CHECK_ERROR("faulty: the kernel threw an exception: one", run(zeros({1})));
        CHECK_ERROR("faulty: the kernel threw an exception", run(zeros({2})));
        CHECK_ERROR("faulty: the kernel writes f64 to a result of f32", run(zeros({3})));
      },
      wrap_samples);

  static constexpr auto picky = wrap<"picky">([](View, Output) {},
                                              [](ShapeRule&, RuleType x) {
                                                if (x.size(0) == 1) throw std::runtime_error{"one"};
                                                return x.with_size(0, 6 / x.size(0) - 2);
                                              });
  CHECK_ERROR("picky: the shape rule threw an exception: one", picky(zeros({1})));
  CHECK_ERROR("divided by zero", picky(zeros({0})));
  CHECK_ERROR("negative or too large", picky(zeros({6})));
  CHECK_ERROR("branches on a dynamic size", trace(applying([](const Tensor& x) { return picky(x); }), wrap_samples));
}

TEST_CASE("F9: equal calls are merged, and unused ones removed") {
  const auto module =
      applying([](const Tensor& x) { return median_filter(x, 3) + median_filter(x, 3) + median_filter(x, 1).sum(); });
  Graph graph = trace(module, wrap_samples);
  CHECK(graph.count("median_filter") == 3);
  merge_common_subexpressions(graph);
  CHECK(graph.count("median_filter") == 2);
  CHECK(Instance{compile(module, graph)}.run(floats({1, 5, 2})) == Elements{{12}});
  graph.set_operand(graph.output(), 0, graph.inputs()[0]);
  remove_dead_code(graph);
  CHECK(graph.count("median_filter") == 0);
}

struct Stage {
  Tensor forward(const Tensor& x) const;
  WICK_INTERFACE(Stage, forward);
};

struct Staged {
  Interface<Stage> stage;
  WICK_MODULE(Staged, stage);
  Tensor forward(const Tensor& x) const { return median_filter(stage(x), 3); }
};

TEST_CASE("F9: a name stands for one operator in a program") {
  const auto both = applying([](const Tensor& x) { return twice(x) + thrice(x); });
  for (const bool optimize : {false, true})
    CHECK_ERROR("two different operators in one program are named 'scaled'",
                compile(both, wrap_samples, CompileOptions{.optimize = optimize}));

  const auto doubling = applying([](const Tensor& x) { return twice(x); });
  const auto tripling = applying([](const Tensor& x) { return thrice(x); });
  CHECK(trace(doubling, wrap_samples) != trace(tripling, wrap_samples));
  const Program program = compile(Staged{doubling}, spec<float, 3>);
  CHECK(Instance{program}.run(floats({1, 5, 2})) == Elements{{4}});
  CHECK(Instance{with_child(program, "stage", Interface<Stage>{tripling})}.run(floats({1, 5, 2})) == Elements{{6}});

  const CustomOperator table[] = {twice, median_filter};
  CHECK(table[1].name == "median_filter");
  CHECK(detail::link(detail::linked_of(program).image, {}, table));
  CHECK_CONTAINS(detail::link(detail::linked_of(program).image, {}, std::span{table, 1}).status().message(),
                 "unknown operator median_filter");
  for (int kind = 0; kind <= static_cast<int>(NodeKind::output); ++kind)
    CHECK(detail::is_built_in(detail::name_of(static_cast<NodeKind>(kind))));
}

TEST_CASE("a user's passes run in order before the standard ones, and the type store tells their results apart") {
  const auto module = applying([](const Tensor& x) { return maximum(twice(x), twice(x)); });
  const auto append = [](const char* operation) {
    return [operation](Graph& graph) {
      CHECK(graph.count("scaled") == 2);
      graph.set_operand(graph.output(), 0, graph.insert(graph.output(), operation, graph.outputs()));
    };
  };
  TypeStore store;
  const auto run = [&](std::vector<std::function<void(Graph&)>> passes, bool optimize = true) {
    const CompileOptions options{.optimize = optimize, .store = &store, .passes = std::move(passes)};
    return Instance{compile(module, spec<float, 2>, options)}.run(floats({1, -2}));
  };
  CHECK(run({}) == Elements{{2, -4}});
  CHECK(run({append("neg"), append("abs")}) == Elements{{2, 4}});
  CHECK(run({append("abs"), append("neg")}) == Elements{{-2, -4}});
  CHECK(run({append("neg"), append("abs")}) == Elements{{2, 4}});
  CHECK(store.lowerings() == 3);
  CHECK(run({append("neg")}, false) == Elements{{-2, 4}});

  const auto corrupt = [](Graph& graph) { detail::ir_of(graph).values[graph.outputs()[0]].type.dtype = DType::i64; };
  CHECK_ERROR("forward: pass 1: maximum: ", run({[](Graph&) {}, corrupt}));
  CHECK_ERROR("pass 0: the function is empty", run({nullptr}));
  CHECK_ERROR("another type of module", run({[](Graph& graph) { graph = trace(Smoothing{}, wrap_samples); }}));
}

}  // namespace
