#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Voice {
  nn::Conv1d conv{1, 4, 3, {.padding = 1}};
  nn::LSTMCell cell{4, 8};
  State h{1, 8};
  State c{1, 8};
  Buffer calls{spec<std::int64_t>, 0};
  Attribute<float> drive{1.F};
  WICK_MODULE(Voice, conv, cell, h, c, calls, drive, method(forward, samples), method(scaled, x, arg(k, 3)));

  constexpr Tensor forward(const Tensor& samples) {
    std::tie(h, c) = cell(relu(conv(samples * drive)).sum(-1), {h, c});
    calls += 1;
    return h;
  }
  constexpr Tensor scaled(const Tensor& x, int k) const { return x * k; }
};

constexpr auto block = spec<float, 1, 1, dim("samples", 64)>;

Voice initialized_voice() {
  Voice net;
  initialize(net);
  return net;
}

TEST_CASE("invoke does not allocate, from the first call") {
  Voice net = initialized_voice();
  Instance model{compile(net, block)};
  const Tensor samples = random_tensor({1, 1, 64});
  const float* data = samples.span<float>().data();
  for (const int length : {64, 3, 0, 64, 65}) {
    Status status;
    CHECK(count_allocations([&] { return status = model.invoke({View{data, {1, 1, length}}}); }) == 0);
    REQUIRE(static_cast<bool>(status) == (length <= 64));
    if (status) CHECK(tensor(model.output(0)) == Near{net(samples.narrow(2, 0, length))});
  }
  CHECK(count_allocations([&] { model.reset(); }) == 0);
}

TEST_CASE("a bad input says what was expected, and leaves the state unchanged") {
  Voice net = initialized_voice();
  Instance model{compile(net, block)};
  const Tensor x = random_tensor({1, 1, 8});
  CHECK(model.run(x) == Near{net(x)});
  const double wide[8]{};
  const View good = x.view();
  CHECK_CONTAINS(model.invoke({}).message(), "1 input");
  CHECK_CONTAINS(model.invoke({good, good}).message(), "1 input");
  const float* elements = x.span<float>().data();
  for (const View& bad : {View{wide, {1, 1, 8}}, View{elements, {1, 2, 4}}, View{elements, {8}}}) {
    const Status status = model.invoke({bad});
    CHECK_FALSE(status);
    CHECK_CONTAINS(status.message(), "samples");
    CHECK_CONTAINS(status.message(), "f32[1, 1, samples<=64]");
  }
  CHECK_ERROR("has 1 result", model.clone().run<std::pair<Tensor, Tensor>>(x));
  CHECK(model.run(x) == Near{net(x)});
}

TEST_CASE("instances share weights, outlive their module, and have their own state") {
  const Tensor x = random_tensor({1, 1, 8});
  std::optional<Program> program = compile(initialized_voice(), block);
  Instance a{*program};
  Instance b{*program};
  program.reset();
  const Tensor first = a.run(x);
  CHECK_FALSE(equal(a.run(x), first));
  CHECK(equal(b.run(x), first));
  a.reset();
  CHECK(equal(a.run(x), first));
}

TEST_CASE("what a method writes is live, and can be copied back") {
  Voice net = initialized_voice();
  const Program program = compile(net, block);
  CHECK_CONTAINS(text_of(program), "frozen conv.weight");
  CHECK_CONTAINS(text_of(program), "live   calls");
  Instance model{program};
  CHECK(model.set(*program.slot("drive"), 0.5));
  const Tensor h = model.run(ones({1, 1, 4}));
  copy_state(model, net);
  CHECK(equal(net.h, h));
  CHECK(net.calls.item<int>() == 1);
  CHECK(net.drive.value() == 0.5F);
  nn::Linear other{1, 1};
  CHECK_ERROR("h: the instance has a State f32[1, 8] here", copy_state(model, other));
}

TEST_CASE("a C++ number among the arguments is fixed and checked") {
  const Voice net = initialized_voice();
  const Tensor x = floats({1, 2});
  Instance given{compile(net, method<"scaled">(spec<float, 2>, 5))};
  CHECK(given.run("scaled", x, 5) == Elements{{5, 10}});
  CHECK_ERROR("argument k: was fixed at 5 when traced, and is 4", given.run("scaled", x, 4));
  CHECK(Instance{compile(net, method<"scaled">(spec<float, 2>))}.run("scaled", x) == Elements{{3, 6}});
}

TEST_CASE("compile is lower of script") {
  const Voice net = initialized_voice();
  const ScriptModule scripted = script(net, method<"forward">(block), method<"scaled">(spec<float, 2>));
  CHECK(scripted.method_names() == std::vector<std::string>{"forward", "scaled"});
  CHECK(scripted.graph() == trace(net, block));
  CHECK_ERROR("the methods are: forward, scaled", scripted.graph("encode"));
  CHECK(text_of(lower(scripted)) == text_of(compile(net, method<"forward">(block), method<"scaled">(spec<float, 2>))));
  CHECK_ERROR("conv.weight: this parameter or buffer is not loaded", compile(Voice{}, block));
  CHECK_ERROR("asked for twice", compile(net, method<"forward">(block), method<"forward">(block)));
}

}  // namespace
