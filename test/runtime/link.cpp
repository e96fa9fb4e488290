// Linking: the memory plan, control flow, packing and running out of memory.
#include <random>

#include <wick/plan/memory_plan.hpp>
#include <wick/runtime/linked.hpp>

#include "bytecode/assembler.hpp"
#include "support/allocations.hpp"

namespace wick::test {
namespace {

/// The first output of a run in an arena full of NaN.
Floats run(Instance& instance, std::initializer_list<View> inputs) {
  detail::fill_arena_with_nan(instance);
  detail::raise_if_failed(instance.invoke(inputs));
  return values_of(instance.output(0));
}

TEST_CASE("a chain needs two buffers, views need none, and methods share the arena") {
  Assembler code;
  for (const char* name : {"forward", "again"}) {
    Index x = code.input("x", floats({256}));
    for (int i = 0; i < 50; ++i)
      x = code.apply("reshape", floats({256}), {code.apply("neg", floats({256}), {x})}, {-1});
    code.finish({x}, name);
  }
  Instance instance{code.program()};
  CHECK(instance.program().arena_bytes() == 3 * 1024);
  CHECK(run(instance, {view_of(Floats(256, 3))}) == Floats(256, 3));
}

TEST_CASE("planned buffers that are alive together never overlap, and the rest are reused") {
  using detail::runtime::Offset;
  struct Buffer {
    Offset size = 0;
    Offset offset = 0;
    Index last = 0;
  };
  std::mt19937 random{2};
  for (int trial = 0; trial < 20; ++trial) {
    constexpr Index length = 300;
    std::vector<Buffer> buffers(length);
    detail::runtime::Memory heap;
    detail::runtime::MemoryPlan plan;
    REQUIRE(plan.start(heap, length, length));
    for (Index now = 0; now < length; ++now) {
      plan.arrive(now, 0);
      buffers[now] = {random() % (Offset{64} << random() % 10), 0, now};
      plan.add(buffers[now].size, buffers[now].offset);
      const Index earlier = now - std::min(now, static_cast<Index>(random() % 30));
      plan.use(earlier);
      buffers[earlier].last = now;
    }
    const Offset total = plan.place(0);
    int overlaps = 0;
    Offset peak = 0;
    for (Index now = 0; now < length; ++now) {
      const Buffer& a = buffers[now];
      Offset alive = a.size;
      for (const Buffer& b : std::span{buffers}.first(now)) {
        if (b.last < now) continue;
        alive += b.size;
        overlaps += std::max(a.offset, b.offset) < std::min(a.offset + a.size, b.offset + b.size) ? 1 : 0;
      }
      overlaps += a.offset + a.size > total || a.offset % 64 != 0 ? 1 : 0;
      peak = std::max(peak, alive);
    }
    CHECK(overlaps == 0);
    CHECK(total <= 2 * peak);
  }
}

/// Writes a random program of nested branches and loops, and beside it a function that computes the same.
class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_{seed} {
    std::vector<Index> visible{code_.input("x", type_)};
    trips_ = code_.input("trips", integer);
    condition_ = code_.input("p", flag);
    body_ = block(visible, 3);
    outputs_ = {visible.back(), pick(visible), pick(visible)};
    code_.finish(outputs_);
  }

  void check(i64 trips, bool condition) const {
    Instance instance{code_.program()};
    std::vector<float> values(10000, 1);
    evaluate(body_, values, trips, condition);
    run(instance, {view_of(Floats(4, 1)), View{&trips, {}}, View{&condition, {}}});
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      REQUIRE(values_of(instance.output(i)) == Floats(4, values[outputs_[i]]));
  }

 private:
  enum class Kind : std::uint8_t { subtract, view, scale, branch, loop };
  struct Node {
    Kind kind{};
    Index result = 0;
    Index a = 0;
    Index b = 0;
    std::vector<Node> first{};
    std::vector<Node> second{};
  };

  Index pick(const std::vector<Index>& visible) { return visible[random_() % visible.size()]; }

  /// A block whose last value is copied into `result`.
  std::vector<Node> nested(std::vector<Index> visible, int depth, Index result) {
    std::vector<Node> nodes = block(visible, depth - 1);
    nodes.push_back({Kind::view, code_.copy(result, visible.back()), visible.back()});
    return nodes;
  }

  std::vector<Node> block(std::vector<Index>& visible, int depth) {
    std::vector<Node> nodes(2 + random_() % 5);
    for (Node& node : nodes) {
      node = {static_cast<Kind>(random_() % (depth > 0 ? 5 : 3)), 0, pick(visible), pick(visible)};
      switch (node.kind) {
        case Kind::subtract: node.result = code_.apply("sub", type_, {node.a, node.b}); break;
        case Kind::view: node.result = code_.apply("reshape", type_, {node.a}, {4}); break;
        case Kind::scale: node.result = code_.apply("scale", type_, {node.a, code_.number(-1.5F)}); break;
        case Kind::branch:
          node.result = code_.reg(type_);
          code_.branch(
              condition_, [&] { node.first = nested(visible, depth, node.result); },
              [&] { node.second = nested(visible, depth, node.result); });
          break;
        case Kind::loop: {
          std::vector<Index> inside = visible;
          inside.push_back(node.result = code_.copy(code_.reg(type_), node.a));
          code_.repeat(trips_, [&] { node.first = nested(inside, depth, node.result); });
        }
      }
      visible.push_back(node.result);
    }
    return nodes;
  }

  static void evaluate(const std::vector<Node>& nodes, std::vector<float>& values, i64 trips, bool condition) {
    for (const Node& node : nodes) {
      values[node.result] = node.kind == Kind::subtract ? values[node.a] - values[node.b]
                            : node.kind == Kind::scale  ? values[node.a] * -1.5F
                                                        : values[node.a];
      if (node.kind == Kind::branch) evaluate(condition ? node.first : node.second, values, trips, condition);
      for (i64 trip = 0; node.kind == Kind::loop && trip < trips; ++trip)
        evaluate(node.first, values, trips, condition);
    }
  }

  std::mt19937 random_;
  Assembler code_;
  Type type_ = floats({4});
  Index trips_ = 0;
  Index condition_ = 0;
  std::vector<Node> body_;
  std::vector<Index> outputs_;
};

TEST_CASE("values live through views, branches and loops that run any number of times") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const RandomProgram program{seed};
    for (const i64 trips : {0, 3})
      for (const bool condition : {false, true}) program.check(trips, condition);
  }
}

TEST_CASE("a value from a loop's test is there after the loop") {
  Assembler code;
  const Type one = floats({1});
  const Index carried = code.copy(code.reg(one), code.input("x", one));
  const Index head = code.here();
  const Index square = code.apply("mul", one, {carried, carried});
  const Index leave =
      code.emit(Opcode::jump_unless, 0, code.apply("lt", {DType::boolean, {1}}, {square, code.number(50)}));
  code.copy(carried, code.apply("add", one, {carried, code.number(1)}));
  code.emit(Opcode::jump, head);
  code.land(leave);
  code.finish({code.apply("sub", one, {square, code.apply("neg", one, {carried})})});
  Instance instance{code.program()};
  CHECK(run(instance, {view_of({1})}) == Floats{64 + 8});
  CHECK(run(instance, {view_of({10})}) == Floats{100 + 10});
}

TEST_CASE("a frozen weight is packed once for all its uses and instances, and a live one never") {
  Assembler code;
  const Index weight = code.slot("weight", floats({1}), false, {2});
  const Index gain = code.slot("gain", floats({1}), true, {5});
  Index x = code.input("x", floats({2}));
  for (int i = 0; i < 3; ++i)
    x = code.apply("scale", floats({2}), {x, code.apply("reshape", floats({1}), {code.load(weight)}, {1})});
  x = code.apply("scale", floats({2}), {x, code.number(3)});
  x = code.apply("scale", floats({2}), {x, code.load(gain)});
  code.finish({x, code.apply("scale", floats({1}), {code.number(7), code.load(weight)})});
  Assembler other_shape;
  const Index factor = other_shape.number(2);
  other_shape.finish({other_shape.apply("scale", floats({2}), {other_shape.input("x", floats({2})), factor}),
                      other_shape.apply("scale", floats({3}), {other_shape.input("y", floats({3})), factor})});
  CHECK(detail::linked_of(other_shape.program()).packed_weights.size() == 1);

  kernel_calls = {};
  Instance a{code.program()};
  Instance b{a.program()};
  CHECK(kernel_calls.packed == 3);
  b.set(*b.program().slot("gain"), 1);
  CHECK(run(a, {view_of({1, 2})}) == Floats{120, 240});
  CHECK(run(b, {view_of({1, 2})}) == Floats{24, 48});
  CHECK(values_of(b.output(1)) == Floats{14});
}

TEST_CASE("one weight serves products of any number of rows") {
  constexpr std::size_t in = 37;
  constexpr std::size_t out = 50;
  constexpr std::size_t most = 20;
  Floats weight(out * in);
  Floats x(most * in);
  for (std::size_t i = 0; i < weight.size(); ++i) weight[i] = static_cast<float>(i % 7) - 3;
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 5);
  Floats expected(most * out);
  for (std::size_t i = 0; i < expected.size(); ++i)
    for (std::size_t k = 0; k < in; ++k) expected[i] += x[i / out * in + k] * weight[i % out * in + k];

  Assembler code;
  const Index slot = code.slot("weight", floats({out, in}), false, weight);
  const Index rows = code.input("rows", up_to(floats({most, in})));
  const Index row = code.input("row", floats({1, in}));
  code.finish({code.apply("linear", up_to(floats({most, out})), {rows, code.load(slot)}),
               code.apply("linear", floats({1, out}), {row, code.load(slot)})});
  Instance instance{code.program()};
  for (const std::size_t count : {most, std::size_t{1}, std::size_t{0}, std::size_t{7}}) {
    CHECK(run(instance, {View{x.data(), {count, in}}, View{x.data(), {1, in}}}) ==
          Floats(expected.data(), expected.data() + count * out));
    CHECK(values_of(instance.output(1)) == Floats(expected.data(), expected.data() + out));
  }
}

TEST_CASE("any allocation that fails while linking or creating is a status") {
  Assembler code;
  code.finish({code.apply("scale", floats({2}), {code.input("x", floats({2})), code.number(3)})});
  const auto create = [&] {
    const Result<Program> program = code.link();
    return program ? Instance::create(*program).status() : program.status();
  };
  const std::size_t count = count_allocations(create);
  REQUIRE(count > 10);
  for (std::size_t number = 1; number <= count; ++number) {
    refuse_allocation(allocations_so_far() + number);
    const Status status = create();
    refuse_allocation(0);
    check_fails(status, "out of memory");
  }
}

TEST_CASE("a program that needs more memory than the limit is refused") {
  Assembler code;
  code.finish({code.apply("full", floats({detail::max_elements}), {}, {0, 0, detail::max_elements})});
  check_fails(code.link().status(), "more memory than the limit");
}

}  // namespace
}  // namespace wick::test
