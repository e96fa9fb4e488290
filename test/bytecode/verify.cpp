// What the verifier refuses, and what the disassembler shows.
#include <random>
#include <sstream>

#include "assembler.hpp"

namespace wick::test {
namespace {

using detail::bytecode::Tables;

/// Uses every opcode and every table.
Assembler sample() {
  Assembler code;
  const Index cell = code.module("cell");
  const Index weight = code.slot("weight", floats({1}), false, {2}, cell);
  const Index history = code.slot("history", floats({4}), true, {1, 2, 3, 4}, cell);
  code.dimension("n");
  const Index x = code.input("x", up_to(floats({4}), Type::first_named));
  const Index at = code.input("at", integer);
  const Index factor = code.load(weight);
  code.store(history, code.update("put", floats({4}), {code.load(history), at, factor}));
  code.origin(cell, "narrow", "net.cpp", 3);
  const Index part = code.apply("slice", up_to(floats({4})), {x, at}, {0, 3}, 0b10);
  const Index y = code.reg(up_to(floats({4})));
  code.branch(code.apply("lt", flag, {at, code.count(2)}), [&] { code.copy(y, part); }, [&] { code.copy(y, factor); });
  code.finish({y});
  return code;
}

template <class Damage>
void check_damage(const char* cause, Damage damage) {
  Assembler code = sample();
  damage(code.tables());
  check_fails(code.link().status(), cause);
}

/// `write` gets an `f32[4]` and a bool, and returns the output.
template <class Write>
void check_code(const char* cause, Write write) {
  Assembler code;
  const Index x = code.input("x", floats({4}));
  code.finish({write(code, x, code.input("p", flag))});
  check_fails(code.link().status(), cause);
}

TEST_CASE("tables store equal texts, types and blobs once") {
  Tables tables;
  const auto storage = detail::Storage::allocate(4);
  CHECK(tables.intern("b").first == 0);
  CHECK(tables.intern("cd").first == 1);
  CHECK(tables.image().text(tables.intern("cd")) == "cd");
  CHECK(tables.characters.size() == 3);
  CHECK(tables.intern(floats({2})) == 0);
  CHECK(tables.intern(up_to(floats({2}))) == 1);
  CHECK(tables.intern(floats({2})) == 0);
  CHECK(tables.add_blob(storage) == 0);
  CHECK(tables.add_blob(storage) == 0);
  CHECK(static_cast<const void*>(tables.image().blobs[0].data()) == storage->data());
}

TEST_CASE("the disassembly shows signature, slots, operators and typed instructions") {
  std::ostringstream text;
  text << sample().program();
  CHECK(text.str() == R"(forward(x r0: f32[n<=4], at r1: i64[]) -> (r6: f32[<=4])
  slots:
    frozen cell.weight: Parameter f32[1]
    live   cell.history: State f32[4]
  operators: put, slice, lt
  code:
     0  load        r2: f32[1] = cell.weight
     1  load        r3: f32[4] = cell.history
     2  update      r4: f32[4] = put(r3, r1, r2)
     3  store       cell.history = r4
     4  apply       r5: f32[<=4] = slice(r0, dim=0, start=r1)                             ; cell
     5  constant    r7: i64[] = 2
     6  apply       r8: bool[] = lt(r1, r7)                                               ; cell
     7  jump_unless r8 to 10
     8  copy        r6: f32[<=4] = r5
     9  jump        to 11
    10  copy        r6: f32[<=4] = r2
    11  finish
)");
}

TEST_CASE("the verifier refuses damaged tables") {
  check_damage("type 0: its shape is negative", [](Tables& t) { t.types[0].shape[0] = -1; });
  check_damage("type 0: its shape is negative or too large", [](Tables& t) { t.types[0].shape.rank = 9; });
  check_damage("its element type is unknown", [](Tables& t) { t.types[0].dtype = static_cast<DType>(99); });
  check_damage("labels a dimension", [](Tables& t) { t.types[0].set_label(3, Type::unnamed); });
  check_damage("names a dimension that", [](Tables& t) { t.functions[0].dimensions.count = 0; });
  check_damage("has 8 bytes, which is wrong for f32[1]", [](Tables& t) { t.members[2].blob = t.constants[0].blob; });
  check_damage("not aligned", [](Tables& t) { t.blobs[0] = t.blobs[1].subspan(1, 4); });
  check_damage("its parent does not come before", [](Tables& t) { t.members[1].parent = 1; });
  check_damage("cell.weight has no value", [](Tables& t) { t.members[2].blob = no_index; });
  check_damage("the range of its code", [](Tables& t) { t.functions[0].code.first = no_index; });
  check_damage("the range of its text", [](Tables& t) { t.origins[0].file.count = 1000; });
  check_damage("does not end with finish", [](Tables& t) { --t.functions[0].code.count; });
  check_damage("shares its code", [](Tables& t) { t.functions.push_back(t.functions[0]); });
  check_damage("port 0: its kind is unknown", [](Tables& t) { t.ports[0].kind = detail::bytecode::PortKind{9}; });
  check_damage("a default has dimensions",
               [](Tables& t) { t.ports[0].kind = detail::bytecode::PortKind::scalar_with_default; });
  check_damage("more optional lengths", [](Tables& t) { t.functions[0].optional_lengths = 1; });
  check_damage("function 0: the range of its text", [](Tables& t) { t.functions[0].schema.count = 1000; });
  check_damage("the range of its fields", [](Tables& t) { t.classes.push_back({{}, {0, 1000}}); });
  check_damage("shares its fields", [](Tables& t) { t.classes = {t.names.size() + 1, {{}, {0, 1}}}; });
  check_damage("the opcode is unknown", [](Tables& t) { t.instructions[0].opcode = static_cast<Opcode>(99); });
  check_damage("unknown operator cell", [](Tables& t) { t.operators[0].name = t.members[1].name; });
  check_damage("version 7 of the operator slice", [](Tables& t) { t.operators[1].version = 7; });
  check_damage("gives 5 attributes", [](Tables& t) { t.operators[1].given = 5; });
  check_damage("the attribute dim cannot be dynamic", [](Tables& t) { t.instructions[4].dynamic = 1; });
  check_damage("not given cannot be dynamic", [](Tables& t) { t.instructions[4].dynamic = 4; });
  check_damage("the jump to 12 leaves the function", [](Tables& t) { t.instructions[9].a = 12; });
}

TEST_CASE("the verifier refuses unsound code") {
  check_code("r2 is declared as f32[5] but holds f32[4]",
             [](Assembler& code, Index x, Index) { return code.apply("neg", floats({5}), {x}); });
  check_code("add: element types differ",
             [](Assembler& code, Index x, Index p) { return code.apply("add", floats({4}), {x, p}); });
  check_code("linear: the weight needs 2 dimensions: [?]", [](Assembler& code, Index x, Index) {
    return code.apply("linear", floats({4}), {x, code.input("w", up_to(floats({4})))});
  });
  check_code("a size must be i64[], not bool[]", [](Assembler& code, Index, Index p) {
    return code.apply("arange", up_to({DType::i64, {4}}), {p}, {4}, 1);
  });
  check_code("neither 0 nor 1", [](Assembler& code, Index, Index) { return code.constant<char>(flag, {2}); });
  check_code("r0 is written twice", [](Assembler& code, Index x, Index) { return code.copy(x, x); });
  check_code("f32[4] does not fit in f32[<=3]",
             [](Assembler& code, Index x, Index) { return code.copy(code.reg(up_to(floats({3}))), x); });
  check_code("stores to w, which is frozen", [](Assembler& code, Index x, Index) {
    code.store(code.slot("w", floats({4}), false, {1, 2, 3, 4}), x);
    return x;
  });
  check_code("which is frozen", [](Assembler& code, Index, Index) {
    const Index view = code.apply("reshape", floats({1}), {code.number(1)}, {1});
    return code.update("put", floats({1}), {view, code.count(0), code.number(2)});
  });
  check_code("updates the memory that it reads",
             [](Assembler& code, Index x, Index) { return code.update("put", floats({4}), {x, code.count(0), x}); });
  check_code("neg cannot update", [](Assembler& code, Index x, Index) { return code.update("neg", floats({4}), {x}); });
  check_code("must be one bool", [](Assembler& code, Index x, Index) {
    code.land(code.emit(Opcode::jump_unless, 0, x));
    return x;
  });
}

TEST_CASE("the verifier refuses a register that some path leaves undefined") {
  for (const bool in_first_branch : {false, true})
    check_code("r2 is not defined on every path", [&](Assembler& code, Index x, Index p) {
      const Index y = code.reg(floats({4}));
      code.branch(p, [&] { in_first_branch ? code.copy(y, x) : 0; }, [&] { in_first_branch ? 0 : code.copy(y, x); });
      return y;
    });
  check_code("r2 is not defined on every path", [](Assembler& code, Index x, Index) {
    const Index y = code.reg(floats({4}));
    code.repeat(code.count(1), [&] { code.copy(y, x); });
    return y;
  });
  check_code("does not nest", [](Assembler& code, Index x, Index p) {
    const Index outer = code.emit(Opcode::jump_unless, 0, p);
    const Index inner = code.emit(Opcode::jump_unless, 0, p);
    code.land(outer);
    code.number(1);
    code.land(inner);
    return x;
  });
  check_code("does not nest", [](Assembler& code, Index x, Index p) {
    const Index skip = code.emit(Opcode::jump_unless, 0, p);
    code.number(1);
    code.land(skip);
    const Index leave = code.emit(Opcode::jump_unless, 0, p);
    code.emit(Opcode::jump, skip + 1);
    code.land(leave);
    return x;
  });
}

TEST_CASE("an image with one word changed is refused, or runs and prints") {
  std::mt19937 random{1};
  int refused = 0;
  int ran = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Assembler code = sample();
    const auto change = [&](auto& table) {
      const Index word = random() % 4 == 0 ? static_cast<Index>(random()) : static_cast<Index>(random() % 14);
      const std::size_t words = table.size() * sizeof table[0] / sizeof word;
      std::memcpy(reinterpret_cast<char*>(table.data()) + random() % words * sizeof word, &word, sizeof word);
    };
    Tables& tables = code.tables();
    switch (trial % 6) {
      case 0: change(tables.functions); break;
      case 1: change(tables.indices); break;
      case 2: change(tables.ports); break;
      case 3: change(tables.attributes); break;
      default: change(tables.instructions);
    }
    const Result<Program> program = code.link();
    if (!program) {
      ++refused;
      continue;
    }
    // A jump that now goes back may never end.
    if (tables.instructions[9].a < 9) continue;
    const i64 at = 1;
    Instance instance{*program};
    ran += instance.invoke({view_of({1, 2, 3}), View{&at, {}}}) ? 1 : 0;
    REQUIRE(!disassemble(*program).empty());
  }
  CHECK(refused > 1000);
  CHECK(ran > 300);
}

TEST_CASE("the rule of a pointwise chain refuses what its kernel could not run") {
  const auto link = [](const Type& other, const std::vector<i64>& links) {
    Assembler code;
    const Type type = floats({2, 3, 4});
    code.finish({code.apply("pointwise_chain", type, {code.input("x", type), code.input("y", other)}, links)});
    return code.link().status();
  };
  CHECK(link(floats({3, 1}), {500001, 202}));
  check_fails(link(floats({4}), {}), "needs a link");
  check_fails(link({DType::u8, {4}}, {500001}), "f32 against u8");
  for (const Shape& shape : {Shape{2, 1, 4}, Shape{5}, Shape{0}, Shape{1, 2, 3, 4}})
    check_fails(link(floats(shape), {500001}), "does not broadcast simply");
  for (const i64 word : std::initializer_list<i64>{-1, 1, 101, 190000, 590000, 500101, 500002, 500200, i64{1} << 32})
    check_fails(link(floats({4}), {word}), "link 0 is not valid");
}

}  // namespace
}  // namespace wick::test
