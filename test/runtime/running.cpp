// What surrounds a run: the caller's memory, the budget, the traceback of a failure and the profiler.
#include <map>

#include <wick/runtime/linked.hpp>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Countdown {
  State calls{};
  WICK_MODULE(Countdown, calls);
  Tensor forward(const Tensor& x) {
    const Tensor end = while_loop([](const Tensor& n) { return n != 0; }, [](const Tensor& n) { return n - 1; }, x);
    calls += 1;
    return end + calls;
  }
};

TEST_CASE("an instance lives in the caller's memory, at any alignment, and allocates nothing") {
  const Program program = compile(Countdown{}, spec<float, 1>);
  const std::size_t bytes = Instance::required_bytes(program);
  for (const std::size_t offset : {0U, 1U, 63U}) {
    std::vector<std::byte> memory(bytes + offset, std::byte{0xff});
    const float x[]{3};
    float y = 0;
    CHECK(count_allocations([&] {
            Result<Instance> model = Instance::create(program, {.memory = std::span{memory}.subspan(offset)});
            Instance moved = *std::move(model);
            if (moved.invoke({View{x, {1}}})) y = moved.output(0).span<float>()[0];
          }) == 0);
    CHECK(y == 1);
    const Status refused = Instance::create(program, {.memory = std::span{memory}.first(bytes - 1)}).status();
    CHECK_CONTAINS(refused.message(), ("out of memory: an instance needs " + std::to_string(bytes)).c_str());
  }
}

TEST_CASE("an instruction budget stops an endless loop, in each call afresh") {
  Instance model{compile(Countdown{}, spec<float, 1>), {.instruction_budget = 1000}};
  for (int call = 1; call <= 5; ++call) CHECK(model.run(floats({100})) == Elements{{1.0 * call}});
  CHECK_ERROR("the call has used up its budget of 1000 instructions", model.run(floats({-1})));
  model.reset();
  CHECK_ERROR("budget", model.clone().run(floats({1000})));
  CHECK(model.run(floats({0})) == Elements{{1}});
}

struct Storey {
  nn::Conv1d conv{1, 1, 3};
  nn::BatchNorm1d norm{1};
  WICK_MODULE(Storey, conv, norm);
  static constexpr int line = __LINE__ + 1;
  Tensor forward(const Tensor& x) const { return norm(conv(x)); }
};

struct Part {
  Tensor forward(const Tensor& x) const;
  WICK_INTERFACE(Part, forward);
};

struct Pipeline {
  std::map<std::string, Interface<Part>> parts{{"a\"b\\\n\xff", nn::Sequential<nn::ReLU, Storey>{}}};
  WICK_MODULE(Pipeline, parts, method(encode));
  Tensor encode(const Tensor& x) const { return parts.begin()->second(x); }
};

struct Tower {
  std::array<Storey, 2> stages{};
  WICK_MODULE(Tower, stages, method(encode));
  Tensor encode(const Tensor& x) const { return stages[1](stages[0](x)); }
};

constexpr auto signal = spec<float, 1, 1, dim("samples", 64)>;

/// The lines below the first, with each class's namespaces left out.
std::string levels_of(const std::string& message) {
  std::string levels;
  std::istringstream lines{message.substr(message.find("\n  in ") + 1)};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t path_end = line.find(": ");
    const std::size_t name = line.rfind("::", line.rfind("::") - 1);
    levels += (path_end == std::string::npos ? "" : line.substr(5, path_end - 4)) + line.substr(name + 2) + ' ';
  }
  return levels;
}

TEST_CASE(
    "B7: after inlining, fusing, saving and loading, an error gives each module level, the operator and the line") {
  Tower net;
  initialize(net);
  const Program program = compile(net, wick::Tracer{}.trace(net, method<"encode">(signal)));
  CHECK(disassemble(program).find("batch_norm") == std::string::npos);
  const detail::bytecode::Image& image = detail::image_of(program);
  for (const auto& instruction : image.instructions.first(image.instructions.size() - 1))
    CHECK(instruction.debug < image.origins.size());
  const std::string message = error_of([&] { return Instance{program}.run(ones({1, 1, 3})); });
  CHECK(message.starts_with("stages.1.conv: conv1d: the kernel is larger than the padded input"));
  CHECK_CONTAINS(message, ("(running.cpp:" + std::to_string(Storey::line) + ")\n").c_str());
  CHECK(levels_of(message) == "stages.1.conv:Conv1d::forward stages.1:Storey::forward Tower::encode ");

  const auto after_loading = [](const std::vector<unsigned char>& bytes) {
    const Result<Program> loaded = Program::from_bytes(bytes.data(), bytes.size());
    REQUIRE(loaded);
    return error_of([&] { return Instance{*loaded}.run(ones({1, 1, 3})); });
  };
  const std::string loaded = after_loading(program.to_bytes());
  CHECK(loaded.substr(0, loaded.find('\n')) == message.substr(0, message.find('\n')));
  CHECK(levels_of(loaded) == levels_of(message));
  const std::vector<unsigned char> stripped = program.to_bytes({.debug = false});
  CHECK(after_loading(stripped) ==
        "fused_conv1d: the kernel is larger than the padded input: [1, 1, 1] against weight [1, 1, 3]");
  CHECK(std::string(stripped.begin(), stripped.end()).find("running.cpp") == std::string::npos);
}

struct Plugged {
  Interface<Part> part{Storey{}};
  ScriptModule scripted = script(Tower{}, method<"encode">(signal));
  WICK_MODULE(Plugged, part, scripted);
  Tensor forward(const Tensor& x) const { return scripted.run("encode", part(x)); }
};

TEST_CASE("B7: the levels go through interfaces and scripted children") {
  Plugged net;
  initialize(net);
  Instance model{compile(net, signal)};
  CHECK(levels_of(error_of([&] { return model.run(ones({1, 1, 1})); })) ==
        "part.conv:Conv1d::forward part:Part::forward Plugged::forward ");
  CHECK(levels_of(error_of([&] { return model.run(ones({1, 1, 3})); })) ==
        "scripted.stages.0.conv:Conv1d::forward scripted.stages.0:Storey::forward scripted:Tower::encode "
        "Plugged::forward ");
}

TEST_CASE("the profiler counts each instruction's runs, and adds time up by module") {
  Instance model{compile(Countdown{}, spec<float, 1>)};
  Profiler profiler{model};
  for (const float start : {3.F, 4.F}) CHECK(profiler.invoke({View{&start, {1}}}));
  CHECK_FALSE(profiler.invoke({}));
  CHECK(tensor(model.output(0)) == Elements{{2}});
  std::map<std::string, std::uint64_t> runs;
  Profiler::Duration sum{};
  for (const Profiler::InstructionTime& instruction : profiler.instructions()) {
    runs[instruction.operation] += instruction.runs;
    sum += instruction.time;
  }
  CHECK(runs["sub"] == 7);
  CHECK(runs["ne"] == 9);
  CHECK(runs["add"] == 4);
  CHECK(profiler.modules()[0].total.count() == doctest::Approx(sum.count()).scale(0));
  CHECK_CONTAINS(profiler.table(), "Mean times over 2 calls");
}

TEST_CASE("the profiler follows calls, and its trace is JSON whatever the names") {
  Pipeline net;
  initialize(net);
  const Program program = compile(net, method<"encode">(signal));
  Instance model{program};
  Profiler profiler{model};
  const Tensor x = ones({1, 1, 8});
  CHECK(profiler.invoke(*program.method("encode"), {x.view()}));
  CHECK_FALSE(profiler.invoke(compile(Countdown{}, spec<float, 1>).methods()[0], {x.view()}));
  const std::vector<Profiler::ModuleTime> modules = profiler.modules();
  CHECK(modules.back().path.ends_with(".1.conv"));
  CHECK(modules.back().total == modules.back().own);
  CHECK(modules[1].total >= modules.back().total);
  const std::string trace = profiler.chrome_trace();
  CHECK_CONTAINS(trace, R"({"ph":"B","name":"parts.a\"b\\\u000a\ufffd.1.conv","cat":"module","ts":)");
  CHECK_CONTAINS(trace, R"({"ph":"E","name":"fused_conv1d","cat":"instruction","ts":)");
  int depth = 0;
  for (std::size_t at = 0; (at = trace.find(R"("ph":")", at + 1)) != std::string::npos;)
    CHECK((depth += trace[at + 6] == 'B' ? 1 : -1) >= 0);
  CHECK(depth == 0);
}

}  // namespace
