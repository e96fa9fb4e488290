#include <boost/hana/define_struct.hpp>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Names = std::vector<std::string_view>;

constexpr auto two_floats = spec<float, 2>;

Names names_of(std::span<const Method::Port> ports) {
  Names names;
  for (const Method::Port& port : ports) names.push_back(port.name);
  return names;
}

/// Calls `check` on an instance with passes off, and on one with passes on.
template <class Check, class... Arguments>
void with_instances(Check check, const Arguments&... arguments) {
  for (const bool optimize : {false, true}) {
    INFO(optimize);
    Instance model{compile(arguments..., CompileOptions{.optimize = optimize})};
    check(model);
  }
}

struct Codec {
  State total{2};
  WICK_MODULE(Codec, total, method(encode, x, arg(k, 3)), method(sum),
              method(mix, x, arg(bias, std::nullopt), arg(gain, 0.5), arg(negate, false)),
              method(shift, x, arg(by, 2)));

  constexpr Tensor encode(const Tensor& x, int k) {
    total += x;
    return x * k;
  }
  constexpr Tensor sum() const { return total; }
  constexpr Tensor mix(const Tensor& x, const std::optional<Tensor>& bias, const Scalar& gain, bool negate) const {
    Tensor y = x * gain;
    if (bias) y = y + *bias;
    return y * (negate ? -1 : 1);
  }
  constexpr Tensor shift(const Tensor& x, std::optional<int> by) const { return x + by.value_or(0); }
};

TEST_CASE("S9: a schema has the declared names and defaults") {
  constexpr std::string_view schema = "encode(Tensor x, int k=3) -> Tensor";
  static_assert(static_trace<Codec, method<"encode">(two_floats)>.schema() == schema);
  const Graph graph = trace(Codec{}, method<"encode">(two_floats));
  CHECK(graph.schema() == schema);
  CHECK(text_of(graph).find("Codec.encode(%x: f32[2], %k: i64[] = 3):") != std::string::npos);
  CHECK(trace([](const Tensor& x, const Tensor&) { return x; }, two_floats, two_floats).schema() ==
        "forward(Tensor input, Tensor input_1) -> Tensor");

  const Method encode = compile(Codec{}, graph).methods()[0];
  CHECK(encode.schema() == schema);
  REQUIRE(names_of(encode.inputs()) == Names{"x", "k"});
  CHECK(names_of(encode.outputs()) == Names{"output"});
  CHECK((!encode.inputs()[0].is_scalar && !encode.inputs()[0].default_value));
  CHECK(encode.inputs()[1].is_scalar);
  CHECK(encode.inputs()[1].default_value.value().span<std::int64_t>()[0] == 3);
  check_tracers_agree<Codec, method<"mix">(two_floats)>();
}

TEST_CASE("S9: a module needs no forward, and its methods keep their order and share state") {
  const Tensor x = tensor({1.F, 2.F});
  Codec eager;
  CHECK(eager.encode(x, 3) == Elements{{3, 6}});
  CHECK(eager.sum() == Elements{{1, 2}});
  with_instances(
      [&](Instance& model) {
        CHECK(model.program().methods()[0].name() == "sum");
        CHECK(model.run("encode", x) == Elements{{3, 6}});
        CHECK(model.run("encode", x, 3) == Elements{{3, 6}});
        CHECK(model.run("sum") == Elements{{2, 4}});
        CHECK_ERROR("there is no method 'forward': the program has sum, encode", model.run(x));
      },
      Codec{}, method<"sum">(), method<"encode">(two_floats));
}

TEST_CASE("S9: run and invoke fill in trailing defaults") {
  const Tensor x = tensor({2.F, 4.F});
  with_instances(
      [&](Instance& model) {
        CHECK(model.run(x) == Elements{{1, 2}});
        CHECK(model.run(x, std::nullopt) == Elements{{1, 2}});
        CHECK(model.run(x, std::nullopt, 2) == Elements{{4, 8}});
        CHECK_ERROR("argument negate", model.run(x, std::nullopt, 2, true));
        CHECK_ERROR("not as long as when it was traced", model.run(x, std::optional{x}));
        CHECK_ERROR("expected 1 to 3 inputs, but got 0", model.run());

        const double gain = 3;
        const View input = x.view();
        CHECK(count_allocations([&] { return model.invoke({input, View{&gain, {}}}); }) == 0);
        CHECK(tensor(model.output(0)) == Elements{{6, 12}});
        CHECK(count_allocations([&] { return model.invoke({input}); }) == 0);
        CHECK(tensor(model.output(0)) == Elements{{1, 2}});
      },
      Codec{}, method<"mix">(two_floats));
}

TEST_CASE("S9: a default that the trace contradicts is refused") {
  const Tensor x = tensor({2.F, 4.F});
  const auto run = [&](const auto& request) { return Instance{compile(Codec{}, request)}.run(x); };
  CHECK(run(method<"shift">(two_floats)) == Elements{{4, 6}});
  CHECK_ERROR("not as long as when it was traced", run(method<"shift">(two_floats, std::nullopt)));
  CHECK_ERROR("was fixed at 5 when traced, and is 3", run(method<"encode">(two_floats, 5)));
  CHECK_ERROR("but got 1", run(method<"mix">(two_floats, two_floats)));
  CHECK_ERROR("expected 2 to 3 inputs", run(method<"mix">(two_floats, std::nullopt, 2)));
}

struct Span {
  BOOST_HANA_DEFINE_STRUCT(Span, (Tensor, low), (Tensor, high));
};
struct Summary {
  BOOST_HANA_DEFINE_STRUCT(Summary, (Tensor, width), (Span, doubled));
};

struct Picker {
  WICK_MODULE(Picker, overload(forward, Tensor(const Tensor&, double), x, real),
              overload(forward, Tensor(const Tensor&, int), x, arg(count, 2)),
              overload(forward, Tensor(const Tensor&, const Tensor&), x, y),
              overload(forward, Tensor(const Span&), span));

  constexpr Tensor forward(const Tensor& x, double real) const { return x + real; }
  constexpr Tensor forward(const Tensor& x, int count) const { return x * count; }
  constexpr Tensor forward(const Tensor& x, const Tensor& y) const { return x * y; }
  constexpr Tensor forward(const Span& span) const { return span.high - span.low; }
};

TEST_CASE("S10: overloads are numbered, and specs choose the closest") {
  CHECK(trace(Picker{}, two_floats, 2.0).name() == "forward__0");
  CHECK(trace(Picker{}, two_floats, 2.F).name() == "forward__0");
  CHECK(trace(Picker{}, two_floats, 2).schema() == "forward__1(Tensor x, int count=2) -> Tensor");
  CHECK(trace(Picker{}, two_floats, 2L).name() == "forward__1");
  CHECK(trace(Picker{}, two_floats, true).name() == "forward__0");  // Equally close, so the first.
  CHECK(trace(Picker{}, two_floats).name() == "forward__1");
  CHECK(trace(Picker{}, method<"forward__0">(two_floats, 2)).name() == "forward__0");
  static_assert(static_trace<Picker, two_floats, two_floats>.name() == "forward__2");
  check_tracers_agree<Picker, two_floats, two_floats>();
}

TEST_CASE("S10: a call by name picks by argument types, and a miss lists the candidates") {
  const Tensor x = tensor({1.F, 3.F});
  const Tensor y = tensor({5.F, 4.F});
  const auto check = [&](auto run) {
    CHECK(run(x, 2.0) == Elements{{3, 5}});
    CHECK(run(x, 2) == Elements{{2, 6}});
    CHECK(run(x, y) == Elements{{5, 12}});
    CHECK(run(Span{x, y}) == Elements{{4, 1}});
  };
  check(Picker{});
  with_instances(
      [&](Instance& model) {
        check([&](const auto&... arguments) { return model.run(arguments...); });
        CHECK(model.run("forward", x) == Elements{{2, 6}});
        CHECK(model.run("forward__0", x, 2) == Elements{{3, 5}});
        CHECK_ERROR(
            "forward: no overload takes (Tensor) of f32[3]; the candidates are:\n"
            "  forward__3(Span span) -> Tensor, for f32[2], f32[2]\n"
            "  forward__0(Tensor x, float real) -> Tensor, for f32[2], f64[]\n",
            model.run(zeros({3})));
        CHECK_ERROR("there is no method 'for'", model.run("for", x));
      },
      Picker{}, method<"forward">(specs(two_floats, two_floats)), method<"forward">(two_floats, 2.0),
      method<"forward">(two_floats, 2), method<"forward">(two_floats, two_floats));
}

struct Ranges {
  WICK_MODULE(Ranges, method(forward, span), method(around, x));

  constexpr Summary forward(const Span& span) const { return {span.high - span.low, {span.low * 2, span.high * 2}}; }
  constexpr std::tuple<Tensor, Span> around(const Tensor& x) const { return {x, {x - 1, x + 1}}; }
};

TEST_CASE("S16: a reflected struct is an argument or a result with named fields, and is registered once") {
  const Span span{tensor({1.F, 2.F}), tensor({4.F, 8.F})};
  const auto check = [](const Summary& summary) {
    CHECK(summary.width == Elements{{3, 6}});
    CHECK(summary.doubled.low == Elements{{2, 4}});
    CHECK(summary.doubled.high == Elements{{8, 16}});
  };
  check(Ranges{}(span));
  constexpr auto request = method<"forward">(specs(two_floats, two_floats));
  check_tracers_agree<Ranges, request>();
  with_instances(
      [&](Instance& model) {
        check(model.run<Summary>(span));
        const std::vector<Method> methods = model.program().methods();
        CHECK(methods[0].schema() == "forward(Span span) -> Summary");
        CHECK(names_of(methods[0].inputs()) == Names{"span.low", "span.high"});
        CHECK(names_of(methods[0].outputs()) == Names{"output.width", "output.doubled.low", "output.doubled.high"});
        CHECK(names_of(methods[1].outputs()) == Names{"output.0", "output.1.low", "output.1.high"});
        const std::vector<Program::Class> classes = model.program().classes();
        REQUIRE(classes.size() == 2);
        CHECK((classes[0].name == "Span" && classes[0].fields == Names{"low", "high"}));
        CHECK((classes[1].name == "Summary" && classes[1].fields == Names{"width", "doubled"}));
      },
      Ranges{}, Graph{static_trace<Ranges, request>}, method<"around">(two_floats));
}

}  // namespace
