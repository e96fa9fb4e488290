#include <wick/bytecode/decode.hpp>
#include <wick/runtime/linked.hpp>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Pair = std::pair<Tensor, Tensor>;
constexpr auto one = spec<float, 1>;

/// A function as a module, with a state to use if it likes.
struct Script {
  Pair (*body)(State&, const Tensor&);
  State a{one, 0.0};
  WICK_MODULE(Script, body, a);
  Pair forward(const Tensor& x) { return body(a, x); }
};

struct Call {
  Tensor input;
  Elements first;
  Elements second;
};

void check_calls(const Script& script, const Spec& input, const std::vector<Call>& calls) {
  const auto check = [&](Runner<Script>& runner) {
    for (int round = 0; round < 2; ++round, runner.reset()) {
      for (const Call& call : calls) {
        const auto [first, second] = runner.run<Pair>(call.input);
        CHECK(first == call.first);
        CHECK(second == call.second);
      }
    }
  };
  in_every_way(script, check, input);
}

/// How many instructions have this operator or opcode.
int instructions(const Program& program, std::string_view operation, bool in_place = false) {
  const detail::bytecode::Image& image = detail::image_of(program);
  int count = 0;
  for (const detail::bytecode::Function& function : image.functions)
    for (const auto& instruction : entries(image.instructions, function.code))
      count += !is_call(instruction.opcode)
                   ? operation == mnemonic(instruction.opcode)
                   : image.text(image.operators[function.operators.first + instruction.a].name) == operation &&
                         (!in_place || instruction.opcode == detail::bytecode::Opcode::update);
  return count;
}

TEST_CASE("T1: a state write that no output uses is kept") {
  const auto body = [](State& a, const Tensor& x) {
    a += x;
    const Tensor y = 2 * a;
    a = a * a;
    return Pair{y, x};
  };
  const Tensor x = floats({1});
  check_calls({body}, one, {{x, {{2}}, {{1}}}, {x, {{4}}, {{1}}}, {x, {{10}}, {{1}}}});
  const auto in_branch = [](State& a, const Tensor& input) {
    const Tensor before = a;
    cond(input > 0, [&] { a += input; }, [] {});
    return Pair{before, input};
  };
  check_calls({in_branch}, one, {{x, {{0}}, {{1}}}, {-x, {{1}}, {{-1}}}, {x, {{1}}, {{1}}}, {x, {{2}}, {{1}}}});
}

TEST_CASE("T2: a size is not frozen into the trace") {
  const auto body = [](State&, const Tensor& x) { return Pair{arange(x.size(-1)), ones({2 * x.size(0) - 5})}; };
  check_calls(
      {body}, spec<float, dim("n", 8)>,
      {{zeros({5}), {{0, 1, 2, 3, 4}, DType::i64}, {{1, 1, 1, 1, 1}}}, {zeros({3}), {{0, 1, 2}, DType::i64}, {{1}}}});
}

TEST_CASE("T3: a reduction over an axis that could be 1 is kept") {
  const auto body = [](State&, const Tensor& x) { return Pair{x.sum(0), x.amax(0, true)}; };
  check_calls({body}, spec<float, dim("n", 2)>,
              {{floats({10}), {{10}, Shape{}}, {{10}}}, {floats({10, 20}), {{30}, Shape{}}, {{20}}}});
  check_calls({body}, spec<float, dim("n", 1)>, {{floats({10}), {{10}, Shape{}}, {{10}}}});
}

TEST_CASE("T4: a state's start value survives compiling and reset") {
  const auto body = [](State& a, const Tensor& x) {
    const Tensor y = a + x;
    a = y * 3;
    return Pair{y, a};
  };
  check_calls({body, {one, 1.0}}, one, {{floats({0}), {{1}}, {{3}}}, {floats({0}), {{3}}, {{9}}}});
}

TEST_CASE("T5: two branches do not share scratch memory") {
  const auto body = [](State&, const Tensor& x) {
    const Tensor a = cond(x > 0, [&] { return x + 1; }, [&] { return x; });
    return Pair{a, cond(x > 0, [&] { return 2 * x; }, [&] { return x; })};
  };
  check_calls({body}, one, {{floats({3}), {{4}}, {{6}}}, {floats({-3}), {{-3}}, {{-3}}}});
}

TEST_CASE("T6: the source of an elided copy is not reused") {
  const auto cloned = [](State&, const Tensor& x) { return Pair{(x + 1).clone(), 5 * (x + 2)}; };
  const auto viewed = [](State&, const Tensor& x) {
    return Pair{(x + 1).reshape({1, 1}).t().select(0, 0), 5 * (x + 2)};
  };
  check_calls({cloned}, one, {{floats({1}), {{2}}, {{15}}}});
  check_calls({viewed}, one, {{floats({1}), {{2}}, {{15}}}});
}

TEST_CASE("T12: broadcasting follows both operands, when sizes change too") {
  const auto body = [](State&, const Tensor& x) {
    return Pair{floats({1, 2}).reshape({1, 2}) - x, x - x.narrow(0, 0, 1).t()};
  };
  check_calls({body}, spec<float, dim("rows", 2), dim("columns", 2)>,
              {{floats({1, 1}).reshape({1, 2}), {{0, 1}, {1, 2}}, {{0, 0, 0, 0}, {2, 2}}},
               {floats({10, 20}).reshape({2, 1}), {{-9, -8, -19, -18}, {2, 2}}, {{0, 10}, {2, 1}}}});
}

struct Normed {
  bool also_alone = false;
  bool has_bias = false;
  bool is_affine = true;
  nn::Conv2d conv{1, 1, 1, {.bias = has_bias}};
  nn::BatchNorm2d norm{1, {.eps = 1.0, .affine = is_affine}};
  WICK_MODULE(Normed, also_alone, has_bias, is_affine, conv, norm);

  Pair forward(const Tensor& x) const {
    if (also_alone) return {norm(conv(x)), conv(x)};
    return {norm(conv(x)), x};
  }
};

TEST_CASE("T7: folding a batch norm leaves alone a convolution that is used by itself too") {
  const Tensor x = ones({1, 1, 1, 1});
  for (const int choices : {0, 1, 2, 3, 4, 6}) {
    Normed net{(choices & 1) != 0, (choices & 2) != 0, (choices & 4) == 0};
    initialize(net);
    net.conv.weight = 1.0;
    if (net.has_bias) *net.conv.bias = 3.0;
    for (auto&& [name, buffer] : named_buffers(net))
      if (name != "norm.num_batches_tracked") buffer = name == "norm.running_var" ? 3.0 : net.has_bias ? 1.0 : 0.0;
    for (auto&& [name, parameter] : named_parameters(net))
      if (name == "norm.weight") parameter = 4.0;
    const double alone = net.has_bias ? 4 : 1;
    const auto check = [&](auto& runner) {
      const auto [normed, second] = runner.template run<Pair>(x);
      CHECK(normed == Elements{{(net.has_bias ? 3 : 1) * (net.is_affine ? 2 : 0.5)}, {1, 1, 1, 1}});
      CHECK(second == Elements{{net.also_alone ? alone : 1}, {1, 1, 1, 1}});
    };
    in_every_way(net, check, x);
    CHECK(instructions(compile(net, x), "batch_norm") == (net.also_alone ? 1 : 0));
  }
}

struct Foldable {
  Parameter weight{2, 2};
  Buffer written{one, 1.0};
  Attribute<float> gain{2.F};
  WICK_MODULE(Foldable, weight, written, gain, method(forward), method(bump));

  Tensor forward(const Tensor& x) const {
    const Tensor known = exp(weight.t() * 2);
    const Tensor branch = cond(known.sum() > 0, [&] { return tanh(x); }, [&] { return sigmoid(x); });
    return (branch + tanh(x)) * known + sqrt(written) * gain;
  }
  void bump() { written *= 4; }
};

TEST_CASE("the passes fold what is frozen, inline and merge, and leave live slots alone") {
  Foldable net;
  initialize(net);
  net.weight = random_tensor({2, 2});
  const Tensor x = random_tensor({2, 2}, 2);
  const Program plain = compile(net, method<"forward">(x), method<"bump">(), CompileOptions{.optimize = false});
  const Program optimized = compile(net, method<"forward">(x), method<"bump">());
  for (const auto& [operation, before, after] : {std::tuple{"exp", 1, 0},
                                                 {"permute", 1, 0},
                                                 {"jump_unless", 1, 0},
                                                 {"sigmoid", 1, 0},
                                                 {"tanh", 2, 1},
                                                 {"sqrt", 1, 1}}) {
    INFO(operation);
    CHECK(instructions(plain, operation) == before);
    CHECK(instructions(optimized, operation) == after);
  }
  Instance model{optimized};
  CHECK(model.run(x) == Near{net(x)});
  model.run<void>("bump");
  net.bump();
  net.gain = 3.F;
  model.set(*optimized.slot("gain"), 3.F);
  CHECK(model.run(x) == Near{net(x)});
}

TEST_CASE("folding leaves a node that fails, or that would grow too much, to run time") {
  const auto body = [](State&, const Tensor& x) {
    const Tensor large = (arange(1 << 21) + x.to(DType::i64)).amax();
    return Pair{large, floor_divide(tensor({1}), tensor({0}))};
  };
  const Program program = compile(Script{body}, one);
  CHECK(instructions(program, "arange") == 1);
  CHECK_ERROR("zero", Instance{program}.run<Pair>(floats({1})));
}

TEST_CASE("a check, which has no result, is kept and can be disassembled") {
  const auto unused = [](const Tensor& x, double) { return x; };
  CHECK_CONTAINS(disassemble(compile(unused, one, 0.5)), "expect(r1, value=0.5)");
}

TEST_CASE("what a loop's test computes from the carried value leaves that value alone") {
  const auto patched = [](State&, const Tensor& x) {
    const auto test = [](const Tensor& z) { return slice_scatter(z, zeros({1}), 0, 0, 1).sum() < 8; };
    return Pair{while_loop(test, [](const Tensor& z) { return z * 2; }, x), x};
  };
  check_calls({patched}, spec<float, 2>, {{floats({3, 1}), {{24, 8}}, {{3, 1}}}, {floats({5, 9}), {{5, 9}}, {{5, 9}}}});

  // Large enough for the test's operators to become a chain, which would work in place.
  const auto halved = [](State&, const Tensor& x) {
    const auto test = [](const Tensor& z) { return abs(z * z).amax() > 1; };
    const Tensor last = while_loop(test, [](const Tensor& z) { return z / 16; }, x.expand({8192}));
    return Pair{last.amin(), last.amax()};
  };
  check_calls({halved}, one,
              {{floats({-0.5F}), {{-0.5}, Shape{}}, {{-0.5}, Shape{}}},
               {floats({-2}), {{-0.125}, Shape{}}, {{-0.125}, Shape{}}}});
}

TEST_CASE("a scan of one step is inlined") {
  const auto body = [](State&, const Tensor& x) {
    return scan([](const Tensor& sum, const Tensor& item) { return Pair{sum + item, sum * item}; }, full({}, 2.0), x);
  };
  check_calls({body}, one, {{floats({3}), {{5}, Shape{}}, {{6}}}});
  CHECK(instructions(compile(Script{body}, one), "jump") == 0);
}

struct Cache {
  State keys{1024, 2};
  State position{spec<std::int64_t>};
  WICK_MODULE(Cache, keys, position, method(forward), method(clear));

  Tensor forward(const Tensor& rows) {
    const Size start = to_size(position, 1024);
    const Size end = start + rows.size(0);
    keys = slice_scatter(keys, rows, 0, start, end);
    position += rows.size(0);
    return keys.narrow(0, 0, end).sum(0);
  }
  void clear() { position = 0; }
};

TEST_CASE("writing a slice of a state costs the slice, and methods share the state") {
  const auto rows = spec<float, dim("rows", 4), 2>;
  for (const bool optimize : {false, true}) {
    const Program program = compile(Cache{}, method<"forward">(rows), method<"clear">(), CompileOptions{optimize});
    CHECK(instructions(program, "slice_scatter", true) == 1);
    CHECK(instructions(program, "copy") == 0);
    Instance model{program};
    const Method clear = *program.method("clear");
    const float elements[]{1, 2, 3, 4, 5, 6};
    for (const auto& [count, first, second] : {std::tuple{3, 9., 12.}, {0, 9., 12.}, {1, 10., 14.}}) {
      const View input{elements, {count, 2}};
      CHECK(count_allocations([&] { return model.invoke({input}); }) == 0);
      CHECK(tensor(model.output(0)) == Elements{{first, second}});
    }
    Instance copy = model.clone();
    CHECK(model.invoke(clear, {}));
    CHECK(model.run(ones({1, 2})) == Elements{{1, 1}});
    CHECK(copy.run(ones({1, 2})) == Elements{{11, 15}});
  }
}

}  // namespace
