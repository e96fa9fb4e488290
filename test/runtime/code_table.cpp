// What lowering gives, read through the code table.
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Indices = std::vector<CodeTable::Index>;

/// The opcodes in order, with its operator in place of each `apply`.
std::string outline_of(const CodeTable& code) {
  std::string text;
  for (const CodeTable::Instruction& instruction : code.instructions) {
    text += text.empty() ? "" : " ";
    text += instruction.opcode == "apply" ? code.operators.at(instruction.target).name : instruction.opcode;
  }
  return text;
}

/// The names of a program's functions, in the order of its disassembly.
std::string functions_of(const Program& program) {
  std::istringstream lines{disassemble(program)};
  std::string names;
  for (std::string line; std::getline(lines, line);)
    if (!line.empty() && line[0] != ' ') names += line.substr(0, line.find_first_of(" (")) + ' ';
  return names;
}

struct Squasher {
  Tensor forward(const Tensor& x) const;
  Tensor bend(const Tensor& x) const;
  WICK_INTERFACE(Squasher, forward, bend);
};

struct TanhSquasher {
  WICK_MODULE(TanhSquasher, method(bend, x));
  Tensor forward(const Tensor& x) const { return tanh(x); }
  Tensor bend(const Tensor& x) const { return sin(x); }
};

struct SquashedLayer {
  nn::Sequential<nn::Linear, nn::ReLU> body{{2, 3}, {}};
  Interface<Squasher> squash{TanhSquasher{}};
  WICK_MODULE(SquashedLayer, body, squash, method(twice, x), method(spare, x));

  Tensor forward(const Tensor& x) const { return squash(body(x.permute({0, 1}))); }
  Tensor twice(const Tensor& x) const { return squash.bend(squash(squash(x))); }
  Tensor spare(const Tensor& x) const { return -x; }
};

TEST_CASE("B1: lowering works on copies, and inlines child calls") {
  SquashedLayer net;
  initialize(net, 0);
  const Tensor x = random_tensor({1, 2});
  ScriptModule scripted = script(net, x);
  const std::string before = text_of(scripted.graph());
  const Program plain = lower(scripted, {.optimize = false});
  const Program optimised = lower(scripted);
  CHECK(outline_of(plain.method("forward")->code()) == "permute load load linear relu call finish");
  CHECK(outline_of(optimised.method("forward")->code()) == "load load fused_linear call finish");
  CHECK(text_of(scripted.graph()) == before);

  scripted.set("body.0.bias", full({3}, 100.0));
  CHECK(Instance{lower(scripted)}.run(x) == Elements{{1, 1, 1}, {1, 3}});
  for (const Program& program : {plain, optimised}) CHECK(Instance{program}.run(x) == Near{net(x)});

  // A child that the tracer kept whole is inlined too, and the caller's graph still has it.
  const Graph with_leaves = Tracer{}.trace(net.body, x);
  REQUIRE(with_leaves.count("call_module") == 2);
  for (const bool optimize : {false, true}) {
    const Program program = compile(net.body, with_leaves, CompileOptions{.optimize = optimize, .fuse = false});
    CHECK(outline_of(program.methods()[0].code()) == "load load linear relu finish");
    CHECK(with_leaves.count("call_module") == 2);
  }
}

TEST_CASE("B1: requested methods come first, then their dependencies, each once") {
  SquashedLayer net;
  initialize(net, 0);
  const Tensor x = random_tensor({1, 3});
  for (const bool optimize : {false, true}) {
    const Program program =
        compile(net, method<"twice">(x), method<"forward">(spec<float, 1, 2>), CompileOptions{.optimize = optimize});
    CHECK(functions_of(program) == "twice forward squash.forward squash.bend ");
    CHECK(program.methods().size() == 2);
    CHECK(Instance{program}.run("twice", x) == Near{sin(tanh(tanh(x)))});

    const CodeTable code = program.method("twice")->code();
    REQUIRE(outline_of(code) == "call call call finish");
    CHECK(program.members().at(code.instructions[2].target).path == "squash");
    CHECK(code.instructions[2].method.starts_with("bend"));
    CHECK(code.instructions[2].operands == code.instructions[1].results);
    CHECK(code.instructions[2].results == code.outputs);
  }
}

Tensor sine_of_cosine(const Tensor& x) { return sin(cos(sin(x))); }

TEST_CASE("B1: a lone function lowers too") {
  for (const bool optimize : {false, true}) {
    const Program program = compile(sine_of_cosine, spec<float, 2>, CompileOptions{.optimize = optimize});
    REQUIRE(program.methods().size() == 1);
    CHECK(outline_of(program.methods()[0].code()) == "sin cos sin finish");
    CHECK(Instance{program}.run(floats({0, 0})) == Elements{{std::sin(1.0), std::sin(1.0)}});
  }
}

struct Tabled {
  State seen{2};
  WICK_MODULE(Tabled, seen, method(forward, x), method(branch, flag, x), method(remember, x));

  Tensor forward(const Tensor& x) const { return tanh(exp(tanh(x)) * floats({3, 4})).argmax(1); }
  Tensor branch(const Tensor& flag, const Tensor& x) const {
    return cond(flag, [&] { return exp(x); }, [&] { return tanh(x); });
  }
  Tensor remember(const Tensor& x) {
    const Tensor sum = seen + x;
    seen = sum;
    return sum;
  }
};

TEST_CASE("B2: a function's instructions, operators, constants, types and registers can be read and disassembled") {
  for (const bool optimize : {false, true}) {
    const Program program =
        compile(Tabled{}, method<"branch">(spec<bool>, spec<float, 2>), method<"forward">(spec<float, dim("n", 5), 2>),
                method<"remember">(spec<float, 2>), CompileOptions{.optimize = optimize});
    const CodeTable code = program.method("forward")->code();
    REQUIRE(outline_of(code) == "tanh exp constant mul tanh argmax finish");
    std::string operators;
    for (const CodeTable::Operator& entry : code.operators) operators += std::string{entry.name} + ' ';
    CHECK(operators == "tanh exp mul argmax ");

    REQUIRE(code.constants.size() == 1);
    CHECK(tensor(code.constants.at(code.instructions[2].target)) == Elements{{3, 4}});
    CHECK(code.instructions[0].operands == code.inputs);
    CHECK(code.instructions[3].operands ==
          Indices{code.instructions[1].results.at(0), code.instructions[2].results.at(0)});
    CHECK(code.instructions[5].results == code.outputs);

    CHECK(code.registers.size() == 7);
    CHECK(code.types.size() == 3);
    const Spec& result = code.types.at(code.registers.at(code.outputs.at(0)));
    CHECK(result.dtype == DType::i64);
    CHECK(result.shape() == Shape{5});
    CHECK(std::string{result.dimensions.list[0].name} == "n");

    const CodeTable branch = program.method("branch")->code();
    REQUIRE(outline_of(branch) == "jump_unless exp copy jump tanh copy finish");
    CHECK(branch.operators.at(0).name == "exp");
    CHECK(branch.instructions[0].operands == Indices{branch.inputs.at(0)});
    CHECK(branch.instructions[0].target == 4);
    CHECK(branch.instructions[3].target == 6);
    CHECK(branch.instructions[5].operands == branch.instructions[4].results);
    CHECK(branch.instructions[5].results == branch.outputs);

    const CodeTable remember = program.method("remember")->code();
    REQUIRE(outline_of(remember) == "load add store finish");
    CHECK(program.members().at(remember.instructions[0].target).path == "seen");
    CHECK(remember.instructions[2].target == remember.instructions[0].target);
    CHECK(remember.instructions[2].operands == remember.instructions[1].results);

    const std::string text = disassemble(*program.method("forward"));
    CHECK_CONTAINS(text, "forward(x r0: f32[n<=5, 2]) -> (output r6: i64[n<=5])\n");
    CHECK_CONTAINS(text, "operators: tanh, exp, mul, argmax\n");
    CHECK_CONTAINS(text, "r4: f32[n<=5, 2] = mul(r2, r3)");
    CHECK(disassemble(program) ==
          disassemble(*program.method("branch")) + '\n' + text + '\n' + disassemble(*program.method("remember")));
  }
}

}  // namespace
