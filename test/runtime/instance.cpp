// The calls of programs and instances, on images written by hand.
#include <cfenv>
#include <cmath>

#include "bytecode/assembler.hpp"
#include "support/allocations.hpp"

namespace wick::test {
namespace {

/// `forward(x, at)` writes `x` into `amp.history` in place and returns the sum. `rows(ids, x)` reads rows of a table,
/// and `late(ids, x)` stores `x` first.
Program stateful() {
  Assembler code;
  const Index amp = code.module("amp");
  const Index history = code.slot("history", floats({3}), true, {1, 2, 3}, amp);
  const Index table = code.slot("table", floats({2, 1}), false, {10, 20}, amp);
  code.slot("steps", {DType::i32}, true);
  code.slot("on", flag, true);
  const Index x = code.input("x", floats({1}));
  const Index at = code.input("at", integer);
  code.store(history, code.update("put", floats({3}), {code.load(history), at, x}));
  code.finish({code.apply("sum", floats({}), {code.load(history)}, {1})});
  for (const bool stores : {false, true}) {
    code.dimension("n");
    const Index ids = code.input("ids", up_to({DType::i64, {4}}, Type::first_named));
    const Index values = code.input("x", up_to(floats({4}), Type::first_named));
    if (stores) code.store(history, values);
    code.origin(amp, "lookup", "src/net.cpp", 18);
    code.finish({code.apply("embedding", up_to(floats({4, 1})), {code.load(table), ids})}, stores ? "late" : "rows");
  }
  return code.program();
}

constexpr i64 positions[] = {0, 1, 0, 7, 0};
View position(int index) { return {&positions[index], {}}; }
View ids(int count, int first = 0) { return {&positions[first], {count}}; }

TEST_CASE("a program describes its methods and slots, and a wrong name lists the right ones") {
  const Program program = stateful();
  CHECK(program.realtime());
  REQUIRE(program.methods().size() == 3);
  const Method rows = *program.method("rows");
  CHECK(program.methods()[1].name() == "rows");
  CHECK(rows.inputs()[1].name == "x");
  CHECK(rows.inputs()[0].spec.dtype == DType::i64);
  CHECK(std::string{rows.inputs()[0].spec.dimensions.list[0].name} == "n");
  CHECK(rows.outputs()[0].spec.shape() == Shape{4, 1});
  CHECK(rows.outputs()[0].spec.dimensions.list[0].is_dynamic());
  CHECK(program.slots()[0].path() == "amp.history");
  CHECK(program.slot("amp.history")->shape() == Shape{3});
  check_fails(program.method("row").status(), "there is no method 'row': the program has forward, rows, late");
  check_fails(program.slot("history").status(), "the program has amp.history, steps, on");
  check_fails(program.slot("amp.table").status(), "that Parameter is frozen");
}

TEST_CASE("state is updated in place, belongs to one instance, and is cloned and reset") {
  Instance a{stateful()};
  const Slot history = *a.program().slot("amp.history");
  CHECK(a.program().arena_bytes() < 4 * detail::alignment);
  REQUIRE(a.invoke({view_of({10}), position(0)}));
  Instance b = a.clone();
  REQUIRE(a.invoke({view_of({20}), position(1)}));
  CHECK(values_of(a.output(0)) == Floats{33});
  CHECK(values_of(a.get(history)) == Floats{10, 20, 3});
  CHECK(values_of(b.get(history)) == Floats{10, 2, 3});
  CHECK(a.output(1).data() == nullptr);
  a.set(*a.program().slot("steps"), 4);
  a.reset();
  CHECK(a.output_count() == 0);
  CHECK(values_of(a.get(history)) == Floats{1, 2, 3});
  CHECK(a.get(*a.program().slot("steps")).span<int>()[0] == 0);
}

TEST_CASE("a snapshot brings any instance of its program back, without allocating, and no other") {
  Instance a{stateful()};
  const Slot history = *a.program().slot("amp.history");
  const Method late = *a.program().method("late");
  REQUIRE(a.invoke({view_of({10}), position(0)}));
  Snapshot warm = a.snapshot();
  REQUIRE(a.invoke({view_of({20}), position(1)}));
  Instance b{a.program()};
  const Floats three{4, 5, 6};
  REQUIRE(!b.invoke(late, {ids(3, 1), view_of(three)}));
  check_fails(b.try_snapshot().status(), "an earlier call failed after it had written state");
  for (Instance* const model : {&a, &b}) {
    CHECK(count_allocations([&] { model->restore(warm); }) == 0);
    CHECK(model->output_count() == 0);
    CHECK(values_of(model->get(history)) == Floats{10, 2, 3});
    REQUIRE(model->invoke({view_of({30}), position(1)}));
    CHECK(values_of(model->output(0)) == Floats{43});
  }
  check_fails(a.restore(Instance{stateful()}.snapshot()), "the snapshot belongs to another program");
  const Snapshot taken = std::move(warm);
  check_fails(a.restore(warm), "the snapshot was moved from");  // NOLINT(bugprone-use-after-move)
  CHECK(values_of(a.get(history)) == Floats{10, 30, 3});
  CHECK(a.restore(taken));
}

TEST_CASE("set converts numbers, and refuses what a slot cannot hold") {
  Instance model{stateful()};
  const Slot history = *model.program().slot("amp.history");
  const Slot steps = *model.program().slot("steps");
  const Slot on = *model.program().slot("on");
  CHECK(model.set(history, 2U));
  CHECK(model.set(steps, -3.0));
  check_fails(model.set(steps, 0.5F), "steps: set: i32 cannot hold 0.5");
  check_fails(model.set(steps, i64{1} << 31), "cannot hold 2147483648");
  check_fails(model.set(steps, ~std::uint64_t{0}), "cannot hold");
  check_fails(model.set(steps, std::nan("")), "cannot hold nan");
  check_fails(model.set(on, 2), "bool cannot hold 2");
  check_fails(model.set(history, view_of({1})), "amp.history: set: a size differs: expected f32[3], but got f32[1]");
  CHECK(values_of(model.get(history)) == Floats{2, 2, 2});
  CHECK(model.get(steps).span<int>()[0] == -3);
  const unsigned char byte = 7;
  CHECK(model.set(on, View{&byte, DType::boolean, {}}));
  CHECK(*static_cast<const unsigned char*>(model.get(on).data()) == 1);
  CHECK(model.set(on, false));
  CHECK(!model.get(on).span<bool>()[0]);
}

TEST_CASE("a bad input says what was expected and changes nothing") {
  Instance model{stateful()};
  const Method late = *model.program().method("late");
  const Floats three{4, 5, 6};
  const View x = view_of(three);
  Shape too_deep;
  too_deep.rank = 99;
  REQUIRE(model.invoke({view_of({1}), position(0)}));
  check_fails(model.invoke({}), "forward: expected 2 inputs, but got 0: input 0 (x) is f32[1], input 1 (at) is i64[]");
  check_fails(model.invoke({x, position(0)}), "forward: input 0 (x): a size differs: expected f32[1], but got f32[3]");
  check_fails(model.invoke(late, {x, x}), "late: input 0 (ids): the element type differs: expected i64[n<=4], but got");
  check_fails(model.invoke(late, {position(0), x}), "the number of dimensions differs");
  check_fails(model.invoke(late, {View{positions, too_deep}, x}), "but got 99 dimensions");
  check_fails(model.invoke(late, {ids(5), x}), "above its bound: expected i64[n<=4], but got i64[5]");
  check_fails(model.invoke(late, {ids(-1), x}), "a size is negative");
  check_fails(model.invoke(late, {ids(3), View{nullptr, DType::f32, {3}}}), "input 1 (x): the data is null");
  check_fails(model.invoke(late, {ids(2), x}), "input 1 (x): expected n to be 2 as in input 0 (ids), but got 3");
  CHECK(values_of(model.get(*model.program().slot("amp.history"))) == Floats{1, 2, 3});
  CHECK(values_of(model.output(0)) == Floats{6});
  CHECK(model.invoke(*model.program().method("rows"), {ids(0), View{nullptr, DType::f32, {0}}}));
  CHECK(model.output(0).shape() == Shape{0, 1});
}

TEST_CASE("a failure in a call spoils the instance only if a slot was written") {
  Instance model{stateful()};
  const Method rows = *model.program().method("rows");
  const Method late = *model.program().method("late");
  const Floats three{4, 5, 6};
  const Status status = model.invoke(rows, {ids(3, 1), view_of(three)});
  CHECK(std::string_view{status.message()}.starts_with("amp: lookup: "));
  CHECK(std::string_view{status.message()}.ends_with(" (net.cpp:18)"));
  CHECK(model.output_count() == 0);
  check_fails(model.invoke(late, {ids(1), view_of({1})}), "expected f32[3], but got f32[1]");
  REQUIRE(model.invoke(rows, {ids(3), view_of(three)}));
  CHECK(values_of(model.output(0)) == Floats{10, 20, 10});

  CHECK(!model.invoke(late, {ids(3, 1), view_of(three)}));
  check_fails(model.invoke(rows, {ids(3), view_of(three)}), "call reset()");
  check_fails(model.clone().invoke(rows, {ids(3), view_of(three)}), "call reset()");
  model.reset();
  check_fails(model.invoke({view_of({1}), position(3)}), "put: index 7 is out of range");
  check_fails(model.invoke({view_of({1}), position(0)}), "call reset()");
  model.reset();
  CHECK(model.invoke({view_of({1}), position(0)}));
}

TEST_CASE("U9: a path too long for a status loses its middle, and the cause stays whole") {
  Assembler code;
  Index member = code.module("first");
  for (int depth = 0; depth < 40; ++depth) member = code.module(std::string(40, 'm'), member);
  code.origin(code.module("last", member), "", "net.cpp", 4);
  code.finish({code.apply("put", floats({1}), {code.number(1), code.count(5), code.number(2)})});
  const std::string message = Instance{code.program()}.invoke({}).message();
  CHECK(message.size() == Status::max_message);
  CHECK(message.starts_with("first.mmm"));
  CHECK(message.find("...") != std::string::npos);
  CHECK(message.ends_with("mmm.last: put: index 5 is out of range (net.cpp:4)"));
}

TEST_CASE("a dynamic instruction is prepared again only when a size has changed") {
  Assembler code;
  const Index x = code.input("x", up_to(floats({6})));
  const Index length = code.input("length", integer);
  const Index part = code.apply("narrow", up_to(floats({3})), {x, length}, {0, 0, 4}, 0b100);
  const Index scaled = code.apply("scale", up_to(floats({3})), {part, code.number(2)});
  const Index column = code.apply("reshape", up_to(floats({3, 1})), {scaled}, {-1, 1});
  code.finish({code.copy(code.reg(up_to(floats({5, 1}))), column)}, "only");
  Instance model{code.program()};
  const Floats values{1, 2, 3, 4, 5, 6};
  const auto call = [&](i64 size, i64 taken) { return model.invoke({View{values.data(), {size}}, View{&taken, {}}}); };
  kernel_calls = {};
  for (const i64 size : {6, 6, 4}) REQUIRE(call(size, 2));
  CHECK(kernel_calls.prepared == 1);
  CHECK(model.output(0).shape() == Shape{2, 1});
  for (int again = 0; again < 2; ++again) check_fails(call(2, 3), "narrow: start 0 and length 3 are out of range");
  for (int again = 0; again < 2; ++again) check_fails(call(6, 4), "expected f32[<=3], but got f32[4]");
  check_fails(call(6, 5), "the size 5 is above its bound of 4");
  REQUIRE(call(6, 3));
  CHECK(values_of(model.output(0)) == Floats{2, 4, 6});
  REQUIRE(call(0, 0));
  CHECK(model.output(0).shape() == Shape{0, 1});
  CHECK(kernel_calls.prepared == 3);
}

TEST_CASE("any register can be an output, and any output the next input") {
  Assembler code;
  const Index state = code.slot("state", floats({1}), true, {9});
  const Index a = code.input("a", up_to(floats({2})));
  const Index b = code.input("b", up_to(floats({2})));
  const Index negated = code.apply("neg", up_to(floats({2})), {a});
  code.finish({a, b, negated, negated, code.number(7), code.load(state)});
  Instance model{code.program()};
  const auto outputs = [&] {
    std::vector<Floats> all;
    for (std::size_t index = 0; index < model.output_count(); ++index) all.push_back(values_of(model.output(index)));
    return all;
  };
  REQUIRE(model.invoke({view_of({1, 2}), view_of({3})}));
  REQUIRE(model.invoke({model.output(1), model.output(0)}));
  CHECK(outputs() == std::vector<Floats>{{3}, {1, 2}, {-3}, {-3}, {7}, {9}});
  REQUIRE(model.invoke({model.output(5), model.output(2)}));
  model.set(*model.program().slot("state"), model.output(4));
  CHECK(outputs() == std::vector<Floats>{{9}, {-3}, {-9}, {-9}, {7}, {9}});
}

TEST_CASE("any byte but zero is a true input") {
  Assembler code;
  code.finish({code.apply("to", floats({3}), {code.input("mask", {DType::boolean, {3}})}, {0})});
  Instance model{code.program()};
  const unsigned char bytes[] = {0, 1, 254};
  REQUIRE(model.invoke({View{bytes, DType::boolean, {3}}}));
  CHECK(values_of(model.output(0)) == Floats{0, 1, 1});
}

TEST_CASE("handles of another program, a moved-from instance and a missing default method are failures") {
  Instance model{stateful()};
  const Slot foreign = *stateful().slot("steps");
  check_fails(model.invoke(*stateful().method("rows"), {}), "the method belongs to another program");
  check_fails(model.set(foreign, 1), "the slot belongs to another program");
  CHECK(model.get(foreign).data() == nullptr);

  Instance moved = std::move(model);
  CHECK(moved.invoke({view_of({1}), position(0)}));
  // NOLINTBEGIN(bugprone-use-after-move)
  model.reset();
  check_fails(model.invoke({}), "moved from");
  check_fails(model.set(*model.program().slot("steps"), 1), "moved from");
  check_fails(model.try_clone().status(), "moved from");
  CHECK(model.output_count() == 0);
  // NOLINTEND(bugprone-use-after-move)

  Assembler code;
  code.finish({}, "encode");
  code.finish({}, "decode");
  check_fails(Instance{code.program()}.invoke({}), "there is no method 'forward': the program has encode, decode");
}

TEST_CASE("real-time calls allocate nothing, from the first and when they fail") {
  Instance model{stateful()};
  const Method late = *model.program().method("late");
  const Slot history = *model.program().slot("amp.history");
  const Floats three{4, 5, 6};
  const View x = view_of(three);
  std::string outcomes;
  outcomes.reserve(16);
  const auto note = [&](const Status& status) { outcomes += status ? 'y' : 'n'; };
  const auto calls = [&] {
    note(model.invoke(late, {ids(3), x}));
    note(model.set(history, model.output(0)));
    note(model.set(history, model.get(history)));
    note(model.set(history, 0.5));
    note(model.invoke({x}));
    note(model.invoke(late, {ids(2), x}));
    note(model.invoke(late, {ids(3, 1), x}));
    note(model.invoke(late, {ids(3), x}));
    model.reset();
  };
  CHECK(count_allocations(calls) == 0);
  CHECK(outcomes == "ynyynnnn");
  CHECK(count_allocations([&] { return model.clone(); }) > 0);
}

#if defined(__SSE2__) || defined(__aarch64__)
TEST_CASE("T19: denormals are flushed on request, and the caller keeps its flags") {
  Assembler code;
  code.finish({code.apply("scale", floats({1}), {code.input("x", floats({1})), code.number(0.25F)})});
  Instance model{code.program(), {.flush_denormals = true}};
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  std::fesetround(FE_UPWARD);
  const Status status = model.invoke({view_of({smallest_normal})});
  const volatile float third = smallest_normal / 3;
  std::fesetround(FE_TONEAREST);
  REQUIRE(status);
  CHECK(std::bit_cast<std::uint32_t>(values_of(model.output(0))[0]) == 0);
  CHECK(std::bit_cast<std::uint32_t>(+third) == (0x800000 + 2) / 3);
}
#endif

}  // namespace
}  // namespace wick::test
