// Lowering a child to a back end.
#include <wick/runtime/linked.hpp>

#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto few = spec<float, dim("n", 4)>;

/// Divides its input by a row of numbers, one after the other. An element that falls below 1 fails at that division.
struct DividingRunner {
  static constexpr std::string_view name = "dividing";
  struct Division {
    DebugHandle handle;
    float divisor;
  };

  std::vector<Division> divisions;

  static Result<DividingRunner> load(std::span<const unsigned char> blob) {
    if (blob.empty()) return Status::failure("the blob is empty");
    std::vector<Division> divisions(blob.size() / sizeof(Division));
    std::memcpy(divisions.data(), blob.data(), divisions.size() * sizeof(Division));
    return DividingRunner{divisions};
  }

  Status run(BackendCall& call) const {
    const std::span<const float> input = call.inputs()[0].span<float>();
    std::vector<float> values(input.begin(), input.end());
    for (const Division& division : divisions)
      for (float& value : values)
        if ((value /= division.divisor) < 1) return call.fail(division.handle, "it is down to ", double{value});
    return call.give({values.data(), call.inputs()[0].shape()});
  }
};

struct DividingCompiler {
  using Runner = DividingRunner;

  static std::vector<unsigned char> compile(const BackendGraph& method) {
    std::vector<unsigned char> blob;
    for (const Node node : method.graph().nodes()) {
      if (method.graph().kind(node) != NodeKind::call_function) continue;
      if (method.graph().operation(node) != "div") method.refuse(node, "it only divides");
      const std::vector<Value> operands = method.graph().operands(node);
      CHECK_FALSE(method.weight(operands[0]));
      const Runner::Division division{method.handle(node),
                                      method.weight(operands[1]).value_or(View{}).span<float>()[0]};
      const auto bytes = std::bit_cast<std::array<unsigned char, sizeof division>>(division);
      blob.insert(blob.end(), bytes.begin(), bytes.end());
    }
    return blob;
  }
};

struct Divisor {
  Parameter by{1};
  WICK_MODULE(Divisor, by);
  Tensor forward(const Tensor& x) const { return div(x, by); }
};
constexpr int divisor_line = __LINE__ - 2;

struct TwoDivisors {
  Divisor first;
  Divisor second;
  WICK_MODULE(TwoDivisors, first, second, method(tenth, x), method(sine, x), method(same, x));
  Tensor forward(const Tensor& x) const { return second(first(x)); }
  Tensor tenth(const Tensor& x) const { return div(x, floats({10})); }
  Tensor sine(const Tensor& x) const { return sin(x); }
  Tensor same(const Tensor& x) const { return x; }
};
constexpr int tenth_line = __LINE__ - 4;

TwoDivisors divisors(float first, float second) {
  TwoDivisors module;
  module.first.by = floats({first});
  module.second.by = floats({second});
  return module;
}

struct LoweredPair {
  ProgramModule left;
  ProgramModule right;
  WICK_MODULE(LoweredPair, left, right);
  Tensor forward(const Tensor& x) const { return right(left(x)) + 1; }
};

struct AroundLowered {
  ProgramModule inner;
  Buffer table{2};
  WICK_MODULE(AroundLowered, inner, table);
  Tensor forward(const Tensor& x) const {
    const Tensor y = inner(x);
    return y + index_select(table, 0, (y / 100).to(DType::i64));
  }
};

LoweredPair lowered_pair(const CompileOptions& options = {}) {
  return {ProgramModule{to_backend(DividingCompiler{}, divisors(2, 4), few, options)},
          ProgramModule{to_backend(DividingCompiler{}, script(divisors(8, 2), few), options)}};
}

Program reloaded_with_dividing(const Program& program, const Program::SaveOptions& options = {}) {
  const TemporaryFolder folder;
  program.save(folder.path() / "model.wick", options);
  return detail::value_or_raise(
      Program::load(folder.path() / "model.wick", {.objects = {backend_loader<DividingRunner>()}}));
}

std::string at_line(int line) { return "(backend.cpp:" + std::to_string(line) + ')'; }

TEST_CASE("B10: a back end gets a child's graph and weights, and runs its blob") {
  const auto check = [](auto& run) {
    CHECK(run(floats({128, 384})) == Elements{{2, 4}});
    CHECK(run(floats({256})) == Elements{{3}});
  };
  in_every_way(lowered_pair(), check, few);
  in_every_way(lowered_pair({.optimize = false}), check, few);

  const Program program = lowered_pair().left.program();
  CHECK_FALSE(program.realtime());
  CHECK_FALSE(compile(lowered_pair(), few).realtime());
  CHECK(program.methods()[0].schema() == compile(divisors(2, 4), few).methods()[0].schema());
  CHECK(detail::image_of(program).operators.empty());
  CHECK(detail::image_of(program).blobs.empty());
  CHECK_ERROR("above its bound", Instance{program}.run(ones({5})));
}

TEST_CASE("B10: lowered modules nest, save and load, and each failure keeps its own path and line") {
  for (const bool optimize : {false, true}) {
    const CompileOptions options{.optimize = optimize};
    AroundLowered net{ProgramModule{compile(lowered_pair(options), few, options)}};
    net.table = floats({10, 20});
    const Program program = compile(net, few, options);
    for (const Program& each : {program, reloaded_with_dividing(program)}) {
      CHECK(Instance{each}.run(floats({128, 12800})) == Elements{{12, 121}});
      const std::pair<float, std::string> failures[] = {
          {1, "inner.left.first"}, {4, "inner.left.second"}, {32, "inner.right.first"}, {64, "inner.right.second"}};
      for (const std::pair<float, std::string>& failure : failures) {
        const std::string message = error_of([&] { Instance{each}.run(floats({failure.first})); });
        CHECK_CONTAINS(message, (failure.second + ": div: back end 'dividing': it is down to 0.5 ").c_str());
        CHECK_CONTAINS(message, at_line(divisor_line).c_str());
      }
      const std::string own = error_of([&] { Instance{each}.run(floats({128000})); });
      CHECK(own.starts_with("index_select: "));
    }
  }
}

TEST_CASE("B10: each method has a blob and handles of its own") {
  const Program program = to_backend(DividingCompiler{}, divisors(2, 4), method<"forward">(few), method<"tenth">(few));
  for (const Program& each : {program, reloaded_with_dividing(program)}) {
    Instance model{each};
    CHECK(model.run(floats({80})) == Elements{{10}});
    CHECK(model.run("tenth", floats({80})) == Elements{{8}});
    CHECK_ERROR(at_line(tenth_line).c_str(), model.run("tenth", floats({5})));
  }
}

struct Dividing {
  Tensor forward(const Tensor&) const;
  WICK_INTERFACE(Dividing, forward);
};

struct HoldsDividing {
  Interface<Dividing> child;
  WICK_MODULE(HoldsDividing, child);
  Tensor forward(const Tensor& x) const { return child(x) + 1; }
};

TEST_CASE("B10: a lowered module can be swapped in behind an interface, and runs without debug data") {
  const Program plain = compile(HoldsDividing{divisors(2, 4)}, few);
  const Interface<Dividing> lowered{to_backend(DividingCompiler{}, divisors(2, 4), few)};
  const Program program = with_child(plain, "child", lowered);
  CHECK(plain.realtime());
  CHECK_FALSE(program.realtime());
  CHECK(Instance{program}.run(floats({16})) == Elements{{3}});
  CHECK_ERROR("child.program.second: div: ", Instance{reloaded_with_dividing(program)}.run(floats({4})));

  Instance stripped{reloaded_with_dividing(program, {.debug = false})};
  CHECK(stripped.run(floats({16})) == Elements{{3}});
  CHECK_ERROR("back end 'dividing': it is down to 0.5", stripped.run(floats({4})));
}

TEST_CASE("B10: a missing back end is a load error that names it") {
  const TemporaryFolder folder;
  compile(lowered_pair(), few).save(folder.path() / "model.wick");
  const Result<Program> program = Program::load(folder.path() / "model.wick");
  REQUIRE_FALSE(program);
  CHECK_CONTAINS(program.status().message(), "dividing");
  CHECK_CONTAINS(program.status().message(), "left");
}

struct Unlowerable {
  State total{1};
  Attribute<double> gain{2.0};
  WICK_MODULE(Unlowerable, total, gain, method(read, x), method(write, x), method(scale, x));
  Tensor read(const Tensor& x) const { return x / total; }
  void write(const Tensor& x) { total = x.sum().reshape({1}); }
  Tensor scale(const Tensor& x) const { return x * gain; }
};

TEST_CASE("B10: what a back end cannot run is refused when it is lowered") {
  const DividingCompiler compiler;
  CHECK_ERROR("sin: back end 'dividing' cannot run this: it only divides (backend.cpp:",
              to_backend(compiler, divisors(1, 1), method<"sine">(few)));
  CHECK_ERROR("same: back end 'dividing' refuses its own blob: the blob is empty",
              to_backend(compiler, divisors(1, 1), method<"same">(few)));
  CHECK_ERROR("first.by: this parameter or buffer is not loaded", to_backend(compiler, TwoDivisors{}, few));
  CHECK_ERROR("there is no method to lower", to_backend(compiler, script(divisors(1, 1))));
  CHECK_ERROR("total: read cannot be lowered to back end 'dividing', since it reads a State",
              to_backend(compiler, Unlowerable{}, method<"read">(few)));
  CHECK_ERROR("since it writes a member", to_backend(compiler, Unlowerable{}, method<"write">(few)));
  CHECK_ERROR("since it reads an Attribute", to_backend(compiler, Unlowerable{}, method<"scale">(few)));
  CHECK_ERROR("left: forward cannot be lowered to back end 'dividing', since it calls out",
              to_backend(compiler, lowered_pair(), few));
}

/// Counts its calls, unless its input asks for a mistake.
struct Wayward {
  using Runner = Wayward;
  static constexpr std::string_view name = "wayward";
  float calls = 0;

  static std::vector<unsigned char> compile(const BackendGraph& /*method*/) { return {}; }
  static Result<Wayward> load(std::span<const unsigned char> /*blob*/) { return Wayward{}; }
  Status run(BackendCall& call) {
    const View count{&++calls, {1}};
    switch (static_cast<int>(call.inputs()[0].span<float>()[0])) {
      case 1: return {};
      case 2: return call.give({&calls, {1, 1}});
      case 3: return call.give(count) ? call.give(count) : Status{};
      case 4: throw std::runtime_error{"the device is gone"};
      case 5: return call.fail(1000, "no such node");
      case 6: return call.give({nullptr, DType::f32, {1}});
      default: return call.give(count);
    }
  }
};

TEST_CASE("B10: each instance has its own runner, whose mistakes are errors") {
  const Program program = to_backend(Wayward{}, divisors(1, 1), spec<float, 1>);
  Instance model{program};
  model.run(floats({0}));
  CHECK(model.clone().run(floats({0})) == Elements{{2}});
  CHECK(model.run(floats({0})) == Elements{{2}});
  CHECK(Instance{program}.run(floats({0})) == Elements{{1}});
  model.reset();
  CHECK(model.run(floats({0})) == Elements{{1}});

  float mistake = 0;
  for (const std::string cause : {"it leaves out 1 of 1 outputs", "output 0: ", "it gives more outputs",
                                  "the device is gone", "no such node", "output 0 has no data"})
    CHECK_ERROR(("forward: back end 'wayward': " + cause).c_str(), Instance{program}.run(floats({++mistake})));
}

struct StartingDivisor {
  Buffer by{spec<float, 1>, 4.0};
  WICK_MODULE(StartingDivisor, by);
  Tensor forward(const Tensor& x) const { return div(x, by); }
};

TEST_CASE("B10: a back end gets a weight of a module that the compiler constructed") {
  static constexpr StartingDivisor module;
  CHECK(Instance{to_backend(DividingCompiler{}, module, few)}.run(floats({8})) == Elements{{2}});
}

}  // namespace
