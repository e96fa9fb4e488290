// Slices that the linker leaves in their operand's memory, and the code in which it must not.
#include <random>

#include <wick/runtime/linked.hpp>

#include "bytecode/assembler.hpp"

namespace wick::test {
namespace {

/// How many slices of a program are copied.
std::ptrdiff_t copied_slices(const Program& program) {
  return std::ranges::count_if(detail::linked_of(program).steps, [](const detail::runtime::LinkedStep& step) {
    return step.kernel && step.description->is_slice;
  });
}

std::vector<Floats> all_outputs(Instance& instance, std::initializer_list<View> inputs) {
  detail::fill_arena_with_nan(instance);
  detail::raise_if_failed(instance.invoke(inputs));
  std::vector<Floats> outputs;
  for (std::size_t index = 0; index < instance.output_count(); ++index)
    outputs.push_back(values_of(instance.output(index)));
  return outputs;
}

void check_windows(const Assembler& code, int copies, const std::vector<Floats>& expected) {
  Instance instance{code.program()};
  CHECK(copied_slices(instance.program()) == copies);
  CHECK(all_outputs(instance, {view_of({1, 2, 3, 4})}) == expected);
}

Index second_half(Assembler& code, Index x) { return code.apply("narrow", floats({2}), {x}, {0, 2, 2}); }
Index apply_neg(Assembler& code, Index x, int size) { return code.apply("neg", floats({size}), {x}); }

TEST_CASE("a slice whose elements lie in a row takes no step and no memory") {
  Assembler code;
  const Index x = apply_neg(code, code.input("x", floats({4})), 4);
  const Index square = code.apply("reshape", floats({2, 2}), {x}, {2, 2});
  const Index row = code.apply("select", floats({2}), {square}, {0, -1});
  const Index weight = code.load(code.slot("weight", floats({4}), false, {5, 6, 7, 8}));
  code.finish({row, code.apply("narrow", floats({1}), {row}, {0, 1, 1}), second_half(code, weight),
               code.apply("slice", floats({3}), {x}, {0, -3, 9, 1}),
               code.apply("slice", floats({0}), {x}, {0, 7, 9, 1})});
  check_windows(code, 0, {{-3, -4}, {-4}, {7, 8}, {-2, -3, -4}, {}});
  CHECK(detail::linked_of(code.program()).steps.size() == 2);
  CHECK(code.program().arena_bytes() == 16 + 64);
}

TEST_CASE("a slice with gaps or a dynamic start is copied") {
  Assembler code;
  const Index x = code.input("x", floats({4}));
  code.finish({code.apply("select", floats({2}), {code.apply("reshape", floats({2, 2}), {x}, {2, 2})}, {1, 1}),
               code.apply("slice", floats({2}), {x}, {0, 0, 4, 2}),
               code.apply("narrow", floats({2}), {x, code.count(1)}, {0, 2, 2}, 0b10)});
  check_windows(code, 3, {{2, 4}, {1, 3}, {2, 3}});
}

TEST_CASE("a write never shows through a slice") {
  Assembler code;
  const Index x = code.input("x", floats({4}));
  const Index state = code.slot("state", floats({4}), true, {5, 6, 7, 8});
  SUBCASE("an update of its operand") {
    const Index part = second_half(code, x);
    code.update("put", floats({4}), {x, code.count(3), code.number(9)});
    code.finish({part});
    check_windows(code, 1, {{3, 4}});
  }
  SUBCASE("an update of the slice") {
    code.update("put", floats({2}), {second_half(code, x), code.count(0), code.number(9)});
    code.finish({x});
    check_windows(code, 1, {{1, 2, 3, 4}});
  }
  SUBCASE("a store before its last use, but not one after") {
    const Index early = apply_neg(code, second_half(code, code.load(state)), 2);
    const Index late = code.apply("narrow", floats({1}), {second_half(code, code.load(state))}, {0, 1, 1});
    code.store(state, x);
    code.finish({early, late});
    check_windows(code, 1, {{-7, -8}, {8}});
  }
  SUBCASE("a store in a function that is called") {
    const Index part = second_half(code, code.load(state));
    const Index callee = code.module("callee");
    code.tables().members[callee].kind = MemberKind::interface;
    code.tables().calls.push_back({callee, code.tables().intern("clear"), {}});
    code.emit(Opcode::call);
    code.finish({part});
    code.store(state, code.constant<float>(floats({4}), Floats(4)));
    code.finish({}, "clear");
    code.tables().functions.back().member = callee;
    check_windows(code, 1, {{7, 8}});
  }
  SUBCASE("a copy later in a loop than its use") {
    const Index carried = code.copy(code.reg(floats({4})), x);
    const Index part = second_half(code, carried);
    const Index last = code.copy(code.reg(floats({2})), part);
    code.repeat(code.count(2), [&] {
      code.copy(last, part);
      code.copy(carried, apply_neg(code, carried, 4));
    });
    code.finish({last});
    check_windows(code, 1, {{3, 4}});
  }
}

TEST_CASE("a slice of an input or a state can be passed to the next call") {
  Assembler code;
  const Index first = code.input("first", floats({2}));
  const Index second = code.input("second", floats({2}));
  code.finish({code.apply("slice", floats({2}), {first}, {0, 0, 2, 1}),
               code.apply("slice", floats({2}), {second}, {0, 0, 2, 1})});
  Instance instance{code.program()};
  all_outputs(instance, {view_of({1, 2}), view_of({3, 4})});
  REQUIRE(instance.invoke({instance.output(1), instance.output(0)}));
  CHECK(values_of(instance.output(1)) == Floats{1, 2});
}

TEST_CASE("a slice of a dynamic tensor is checked but not copied") {
  Assembler code;
  const Index x = code.input("x", up_to(floats({4})));
  code.finish({code.apply("slice", up_to(floats({3})), {x}, {0, 1, 4, 1}),
               code.apply("select", floats({}), {x}, {0, 1}), code.apply("select", floats({}), {x}, {0, -1})});
  Instance instance{code.program()};
  CHECK(copied_slices(instance.program()) == 1);
  CHECK(all_outputs(instance, {view_of({1, 2, 3})}) == std::vector<Floats>{{2, 3}, {2}, {3}});
  check_fails(instance.invoke({view_of({1})}), "index 1 is out of range");
}

TEST_CASE("a slice never starts beyond the memory of a view that declares wide bounds") {
  Assembler code;
  const Index wide = code.apply("reshape", up_to(floats({1 << 20})), {code.input("x", up_to(floats({4})))}, {-1});
  code.finish({code.apply("slice", up_to(floats({1})), {wide}, {0, 1 << 19, 1 << 20, 1})});
  check_windows(code, 1, {{}});
}

TEST_CASE("small slices that live long do not keep their operands alive") {
  Assembler code;
  Index x = code.input("x", floats({1024}));
  std::vector<Index> firsts;
  for (int layer = 0; layer < 100; ++layer)
    firsts.push_back(code.apply("select", floats({}), {x = apply_neg(code, x, 1024)}, {0, 0}));
  code.finish(firsts);
  CHECK(code.program().arena_bytes() < 10 * 4096);
}

/// Code that no lowering would write: it updates, stores and copies with no care for who still reads. With a start in a
/// register, each slice is copied.
class CarelessProgram {
 public:
  CarelessProgram(unsigned seed, bool copies) : random_{seed}, copies_{copies} {
    const Index x = code_.input("x", floats({4}));
    carried_ = code_.copy(code_.reg(floats({4})), x);
    Registers visible{{x, carried_, code_.load(state_)}, {narrow(x, 3, 2)}};
    block(visible, 2);
    code_.finish({pick(visible.wholes), pick(visible.halves), carried_, code_.load(state_)});
  }

  Program program() const { return code_.program(); }

 private:
  struct Registers {
    std::vector<Index> wholes;
    std::vector<Index> halves;
  };

  Index pick(const std::vector<Index>& among) {
    return among[among.size() - 1 - random_() % std::min<std::size_t>(among.size(), 4)];
  }

  Index narrow(Index x, i64 starts, i64 length) {
    const i64 start = static_cast<i64>(random_()) % starts;
    if (copies_) return code_.apply("narrow", floats({length}), {x, code_.count(start)}, {0, start, length}, 0b10);
    return code_.apply("narrow", floats({length}), {x}, {0, start, length});
  }

  void nested(Registers visible, int depth) { block(visible, depth - 1); }

  void block(Registers& visible, int depth) {
    for (int count = 0; count < 4 + 4 * depth; ++count) {
      const Index whole = pick(visible.wholes);
      const Index half = pick(visible.halves);
      switch (random_() % (depth > 0 ? 12 : 10)) {
        case 0:
        case 1:
        case 2: visible.halves.push_back(narrow(whole, 3, 2)); break;
        case 3: visible.wholes.push_back(code_.apply("cat", floats({4}), {pick(visible.halves), half}, {0})); break;
        case 4: visible.halves.push_back(code_.apply("sub", floats({2}), {pick(visible.halves), half})); break;
        case 5: code_.update("put", floats({4}), {whole, code_.count(count % 4), narrow(half, 2, 1)}); break;
        case 6: code_.update("put", floats({2}), {half, code_.count(count % 2), narrow(whole, 4, 1)}); break;
        case 7: code_.store(state_, whole); break;
        case 8: code_.copy(carried_, apply_neg(code_, whole, 4)); break;
        case 9: visible.wholes.push_back(random_() % 2 == 0 ? carried_ : code_.load(state_)); break;
        case 10: code_.repeat(code_.count(2), [&] { nested(visible, depth); }); break;
        default:
          code_.branch(
              code_.apply("lt", {DType::boolean, {1}}, {narrow(half, 2, 1), code_.number(2)}),
              [&] { nested(visible, depth); }, [&] { nested(visible, depth); });
      }
    }
  }

  std::minstd_rand random_;
  bool copies_;
  Assembler code_;
  Index state_ = code_.slot("state", floats({4}), true, {10, 20, 40, 80});
  Index carried_ = 0;
};

TEST_CASE("code that writes carelessly gives the same with windows as with copies") {
  std::ptrdiff_t windows = 0;
  std::ptrdiff_t copies = 0;
  for (unsigned seed = 1; seed <= 400; ++seed) {
    CAPTURE(seed);
    Instance actual{CarelessProgram{seed, false}.program()};
    Instance expected{CarelessProgram{seed, true}.program()};
    copies += copied_slices(actual.program());
    windows += copied_slices(expected.program()) - copied_slices(actual.program());
    for (const Floats& x : {Floats{1, 2, 4, 7}, Floats{9, -3, 0, 5}})
      REQUIRE(all_outputs(actual, {view_of(x)}) == all_outputs(expected, {view_of(x)}));
  }
  CHECK(windows > 1000);
  CHECK(copies > 100);
}

}  // namespace
}  // namespace wick::test
