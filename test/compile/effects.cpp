// Printing, log sinks and checks: eagerly, in graphs and from bytecode.
#include "support/checks.hpp"
#include "support/logging.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Chatty {
  State total{2};
  Attribute<int> calls{0};
  WICK_MODULE(Chatty, total, calls);

  constexpr Tensor forward(const Tensor& x) {
    const Formatted before = format("was {}", total);
    total = total + x;
    ++calls;
    log_note("call {}: {}, is {}", calls, before, total);
    log_warning(x.sum());
    return total * 2;
  }
};

Tensor noisy_flow(const Tensor& x) {
  log_note("");
  cond(x.sum() > 0.0, [&] { log_note("{{up}} by {:.2}", exp(x).sum()); }, [] { log_warning("down"); });
  const auto step = [](const Tensor& sum, const Tensor& item) {
    log_note("{} + {}", sum, item);
    return std::pair{sum + item, sum};
  };
  const Tensor sum = scan(step, zeros({}), x).first;
  log_note("sizes {}", x.sizes());
  return sum;
}

constexpr auto some_floats = spec<float, dim("n", 4)>;

TEST_CASE("D8: format writes each kind of value, and says what is wrong with a pattern") {
  CHECK(wick::format("{} {} {} {} {} {}", 3, -0.5, 0.1F, true, 'c', std::string{"{}"}).str() == "3 -0.5 0.1 true c {}");
  CHECK(format("{{{}}} {} {}", DType::i64, Shape{2, 3}, Size{7}).str() == "{i64} [2, 3] 7");
  CHECK(format("{:.3} {:.2}", 3.14159, floats({1.26F, 20})).str() == "3.14 [1.3, 20.0]");
  CHECK(format("{}", floats({0.5}).to(DType::f16)).str() == "[0.5]");
  CHECK(text_of(format("<{}>", format("{}", "{"))) == "<{>");
  CHECK_ERROR("format: there are more fields than values: \"{} {}\" (effects.cpp:", format("{} {}", 1));
  CHECK_ERROR("more values than fields", format("{}", 1, 2));
  for (const char* pattern : {"{", "}", "{0}", "{:.}", "{:.0}", "{:.16}", "{:.3f}", "{:.99999999999}"})
    CHECK_ERROR("a field is {}", format(pattern, 1));
}

TEST_CASE("D8: format folds constants and defers the rest") {
  static_assert(!format("{} {:.2}", 1, 0.5).is_deferred());
  const Tensor known = floats({1, 2});
  const Graph graph = trace(
      [&](const Tensor& x) {
        CHECK(format("{} {} {}", x.size(0), x.dtype(), known).str() == "2 f32 [1.0, 2.0]");
        CHECK(format("{}", x.size(1)).is_deferred());
        CHECK(format("{}", x).is_deferred());
        CHECK_ERROR("C++ reads a symbolic tensor", format("{}", x).str());
        return x;
      },
      spec<float, 2, dim("n", 4)>);
  CHECK(graph.nodes().size() == 2);
}

TEST_CASE("D8: sinks run in order, on every call, with the values as they were") {
  const auto twice = [](auto& run) {
    CHECK(take_log().empty());
    run(floats({1, 2}));
    CHECK(take_log() == "call 1: was [0.0, 0.0], is [1.0, 2.0]\n! 3.0\n");
    run(floats({1, 1}));
    CHECK(take_log() == "call 2: was [1.0, 2.0], is [2.0, 3.0]\n! 2.0\n");
  };
  in_every_way(Chatty{}, twice, spec<float, 2>);
  check_tracers_agree<Chatty, spec<float, 2>>();
  ScriptModule scripted = script(Chatty{}, spec<float, 2>);
  Interpreter interpreter{scripted};
  const auto interpreted = [&](const Tensor& x) { return interpreter.run(x); };
  twice(interpreted);
}

TEST_CASE("D8: a line in a branch or a loop is logged as often as it is reached") {
  const auto each_path = [](auto& run) {
    run(floats({1, 2}));
    CHECK(take_log() == "\n{up} by 10.0\n0.0 + 1.0\n1.0 + 2.0\nsizes [2]\n");
    run(zeros({0}));
    CHECK(take_log() == "\n! down\nsizes [0]\n");
  };
  in_every_way(&noisy_flow, each_path, some_floats);
  Instance retraced{compile(script(&noisy_flow, some_floats), some_floats)};
  const auto run = [&](const Tensor& x) { return retraced.run(x); };
  each_path(run);
}

TEST_CASE("D8: a sink runs after the graph, and one that throws fails the call") {
  static const Instance* watched = nullptr;
  static constexpr auto peek = log_sink<"peek">([](std::string_view line) {
    if (line == "-1.0") throw std::runtime_error{"disk full"};
    log_note("{} then {}", line, watched->output(0).span<float>()[0]);
  });
  const auto function = [](const Tensor& x) {
    peek(x.sum());
    return x + 1;
  };
  Instance instance{compile(function, spec<float, 1>)};
  watched = &instance;
  instance.run(floats({4}));
  CHECK(take_log() == "4.0 then 5.0\n");
  CHECK_ERROR("peek: the sink failed: disk full", instance.run(floats({-1})));
  CHECK(instance.run(floats({0})) == Elements{{1}});
  CHECK(take_log() == "0.0 then 1.0\n");
  watched = nullptr;
}

TEST_CASE("D8: print writes to the standard output, and ends the real-time promise") {
  const auto function = [](const Tensor& x) {
    print("x \"is\" {}", x);
    return x;
  };
  const auto once = [](auto& run) { CHECK(printed_by([&] { run(floats({1})); }) == "x \"is\" [1.0]\n"); };
  in_every_way(function, once, spec<float, 1>);
  CHECK_FALSE(compile(function, spec<float, 1>).realtime());
  const Graph graph = trace(function, spec<float, 1>);
  CHECK_CONTAINS(text_of(graph), R"(print("x \"is\" {}", %input))");
  CHECK_CONTAINS(to_cpp(graph), R"(wick::print("x \"is\" {}", input);)");
}

TEST_CASE("D8: saving drops the lines, their text and the work that only they needed") {
  for (const bool optimize : {false, true}) {
    const Program program = compile(&noisy_flow, some_floats, CompileOptions{.optimize = optimize});
    const std::vector<unsigned char> bytes = program.to_bytes();
    CHECK(std::string(bytes.begin(), bytes.end()).find("sizes {}") == std::string::npos);
    const Result<Program> loaded = Program::from_bytes(bytes.data(), bytes.size());
    REQUIRE_MESSAGE(loaded, std::string{loaded.status().message()});
    CHECK(loaded->realtime());
    CHECK(operators_of(program).contains("exp"));
    CHECK_FALSE(operators_of(*loaded).contains("exp"));
    CHECK(Instance{*loaded}.run(floats({1, 2, 4})) == Elements{{7}, Shape{}});
    CHECK(Instance{*loaded}.run(floats({-1})) == Elements{{-1}, Shape{}});
    CHECK(take_log().empty());
  }
}

TEST_CASE("D8: a type store keeps apart methods that differ only in their text") {
  TypeStore store;
  std::string word;
  const auto function = [&word](const Tensor& x) {
    log_note("{}", word);
    return x;
  };
  for (const char* each : {"one", "two"}) {
    word = each;
    Instance{compile(function, spec<float, 1>, CompileOptions{.store = &store})}.run(floats({1}));
  }
  CHECK(take_log() == "one\ntwo\n");
}

TEST_CASE("D8: a gradient logs the lines of its forward pass once") {
  const auto slope = [](const Tensor& x) {
    const auto step = [](const Tensor& product, const Tensor& item) {
      log_note("times {}", item);
      return std::pair{product * item, product};
    };
    return grad([&](const Tensor& factors) { return scan(step, ones({}), factors).first; })(x);
  };
  const auto once = [](auto& run) {
    CHECK(run(floats({2, 3})) == Elements{{3, 2}});
    CHECK(take_log() == "times 2.0\ntimes 3.0\n");
  };
  in_every_way(slope, once, spec<float, 2>);
}

struct Asserting {
  State last{2};
  WICK_MODULE(Asserting, last);

  constexpr Tensor forward(const Tensor& x) {
    wick::check(x > 0, format("all {} inputs are positive", 2));
    last = x;
    return last + 1;
  }
};

TEST_CASE("D6: check raises from bytecode as it does eagerly, before anything later is written") {
  const auto both_outcomes = [](auto& run) {
    CHECK_ERROR("all 2 inputs are positive: this does not hold (effects.cpp:", run(floats({1, -1})));
    CHECK(run(floats({1, 2})) == Elements{{2, 3}});
  };
  in_every_way(Asserting{}, both_outcomes, spec<float, 2>);
  check_tracers_agree<Asserting, spec<float, 2>>();

  const std::vector<unsigned char> bytes = compile(Asserting{}, spec<float, 2>).to_bytes();
  Instance loaded{*Program::from_bytes(bytes.data(), bytes.size())};
  CHECK(loaded.program().realtime());
  CHECK_ERROR("all 2 inputs are positive", loaded.run(floats({0, 1})));
}

TEST_CASE("D6: check takes sizes and plain bools, and a call that fails shows what it had logged") {
  const auto function = [](const Tensor& x) {
    log_note("first");
    wick::check(Scalar{x.size(0)} < 3, "the input is short");
    cond(x.sum() < 0.0, [] { wick::check(false, ""); }, [] { wick::check(true, "unseen"); });
    log_note("last");
    return x;
  };
  const auto each_outcome = [](auto& run) {
    CHECK_ERROR("the input is short: this does not hold", run(ones({3})));
    CHECK_ERROR("check: this does not hold", run(floats({-1})));
    run(ones({2}));
    CHECK(take_log() == "first\nfirst\nfirst\nlast\n");
  };
  in_every_way(function, each_outcome, some_floats);
  CHECK_ERROR("the message must be known while tracing",
              trace([](const Tensor& x) { wick::check(x, format("{}", x)); }, some_floats));
}

}  // namespace
