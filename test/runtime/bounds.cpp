// Lowering the bounds of a program that is already compiled.
#include <wick/runtime/linked.hpp>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// Its sizes are sums, products and quotients of the named ones.
struct Reader {
  nn::Linear project{8, 24};
  nn::Conv1d shorten{8, 8, 5, {.stride = 2}};
  nn::GRU recur{8, 8, {.batch_first = true}};
  State calls{spec<float>};
  WICK_MODULE(Reader, project, shorten, recur, calls, method(forward), method(count));

  Tensor forward(const Tensor& x) {
    calls += 1;
    const auto [q, k, v] = project(x).chunk<3>(-1);
    const Tensor mixed = matmul(softmax(matmul(q, k.transpose(1, 2)), -1), v) + arange(x.size(1)).unsqueeze(1);
    const Tensor shortened = shorten(cat({mixed, x}, 1).transpose(1, 2)).transpose(1, 2);
    const auto [y, h] = recur(shortened.narrow(1, 0, x.size(1) / 2));
    return y.reshape({-1, 4}) * calls;
  }
  Tensor count(const Tensor& x) const { return ones({x.size(0) * 3}).cumsum(0); }
};

Reader reader() {
  Reader net;
  initialize(net, 5);
  return net;
}

Program compile_reader(int batch, int tokens, int counted) {
  return compile(reader(), method<"forward">(Spec{DType::f32, {dim("batch", batch), dim("tokens", tokens), 8}}),
                 method<"count">(Spec{DType::f32, {dim("tokens", counted)}}));
}

Program lowered(const Program& program, std::initializer_list<Dimension> bounds) {
  return detail::value_or_raise(program.with_bounds(bounds));
}

TEST_CASE("lower bounds give the program that compiling with them would") {
  const Program roomy = compile_reader(16, 512, 100);
  const Program tight = lowered(roomy, {dim("tokens", 16), dim("batch", 2)});
  const Program direct = compile_reader(2, 16, 16);
  CHECK(disassemble(tight) == disassemble(direct));
  CHECK(tight.arena_bytes() == direct.arena_bytes());
  CHECK(tight.arena_bytes() * 100 < roomy.arena_bytes());
  CHECK(disassemble(roomy) == disassemble(compile_reader(16, 512, 100)));
  // No method's bound goes up.
  CHECK(disassemble(lowered(roomy, {dim("tokens", 200)})) == disassemble(compile_reader(16, 200, 100)));
  CHECK(disassemble(lowered(roomy, {})) == disassemble(roomy));
}

TEST_CASE("a program with lower bounds outlives the original, can be saved, and refuses what is larger") {
  const std::vector<unsigned char> file = compile_reader(8, 512, 100).to_bytes({.metadata = {{"rate", "48000"}}});
  const auto load = [](const std::vector<unsigned char>& bytes, bool packs) {
    return detail::value_or_raise(Program::from_bytes(bytes.data(), bytes.size(), {.pack_weights = packs}));
  };
  const Program tight = lowered(lowered(load(file, true), {dim("tokens", 16)}), {dim("batch", 2)});
  const Program unpacked = lowered(load(file, false), {dim("tokens", 16), dim("batch", 2)});
  CHECK(!detail::linked_of(tight).packed_weights.empty());
  CHECK(detail::linked_of(unpacked).packed_weights.empty());
  const std::vector<unsigned char> saved = tight.to_bytes();
  for (const Program& program : {tight, unpacked, load(saved, true)}) {
    CHECK(program.metadata("rate") == "48000");
    Reader eager = reader();
    Instance model{program};
    for (const Shape& shape : {Shape{2, 16, 8}, Shape{1, 7, 8}}) {
      const Tensor x = random_tensor(shape);
      const View input = x.view();
      detail::fill_arena_with_nan(model);
      CHECK(count_allocations([&] { static_cast<void>(model.invoke({input})); }) == 0);
      CHECK(tensor(model.output(0)) == Near{eager(x)});
    }
    CHECK_ERROR("a size is above its bound: expected f32[batch<=2, tokens<=16, 8], but got f32[1, 17, 8]",
                model.run(zeros({1, 17, 8})));
  }
}

TEST_CASE("lower bounds that cannot be are refused with the cause") {
  const Program program = compile_reader(8, 512, 100);
  const auto cause = [&](Dimension bound) { return std::string{program.with_bounds({bound}).status().message()}; };
  CHECK(cause(dim("token", 4)) == "with_bounds: there is no dimension 'token': the program has batch, tokens");
  CHECK(cause(dim("tokens", 513)) == "with_bounds: the bound of tokens must be from 0 to 512, and is 513");
  CHECK(cause(dim("batch", -1)) == "with_bounds: the bound of batch must be from 0 to 8, and is -1");
  CHECK(cause(7) == "with_bounds: 7 has no name: use wick::dim");
  CHECK_CONTAINS(cause(dim("tokens", 2)), "with_bounds: shorten: conv1d: the kernel is larger than the padded input");
}

struct Scaling {
  Tensor forward(const Tensor&) const;
  WICK_INTERFACE(Scaling, forward);
};

struct Doubling {
  WICK_MODULE(Doubling);
  Tensor forward(const Tensor& x) const { return x * 2; }
};

struct Delegating {
  Interface<Scaling> inner{Doubling{}};
  WICK_MODULE(Delegating, inner);
  Tensor forward(const Tensor& x) const { return inner(cat({x, x})) + 1; }
};

TEST_CASE("lower bounds leave an interface the room that it had") {
  Instance model{lowered(compile(Delegating{}, spec<float, dim("n", 100)>), {dim("n", 2)})};
  CHECK(model.run(floats({1, 2})) == Elements{{3, 5, 3, 5}});
}

struct Tail {
  WICK_MODULE(Tail);
  Tensor forward(const Tensor& x) const { return x.slice(0, -77); }
};

TEST_CASE("lower bounds take any integer in a program's attributes as a number") {
  const Program program = compile(Tail{}, spec<float, dim("n", 100)>);
  detail::bytecode::Image image = detail::image_of(program);
  std::vector<std::int64_t> attributes{image.attributes.begin(), image.attributes.end()};
  REQUIRE(std::ranges::count(attributes, -77) == 1);
  *std::ranges::find(attributes, -77) = std::numeric_limits<std::int64_t>::min();
  image.attributes = attributes;
  Instance model{lowered(detail::value_or_raise(detail::link(image, {})), {dim("n", 2)})};
  CHECK(model.run(floats({1, 2})) == Elements{{1, 2}});
}

}  // namespace
