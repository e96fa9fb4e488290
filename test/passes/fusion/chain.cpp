// Pointwise chains: what is fused, and that it gives the bits of its parts.
#include <random>

#include <wick/kernels/only.hpp>
#include <wick/runtime/linked.hpp>

#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using ChainFormula = Tensor (*)(const Tensor& x, const Tensor& y);
thread_local ChainFormula chain_formula = nullptr;

struct Formulated {
  State state{64, 80};
  WICK_MODULE(Formulated, state, method(average), method(average_and_change), method(checked_average));

  Tensor forward(const Tensor& x, const Tensor& y) const { return chain_formula(x, y); }

  Tensor average(const Tensor& x) {
    state = state * 0.5 + x;
    return x.sum();
  }

  Tensor average_and_change(const Tensor& x) {
    const Tensor before = state;
    state = before * 0.5 + x;
    return state - before;
  }

  Tensor checked_average(const Tensor& x, const Tensor& index) {
    const Tensor next = state * 0.5 + x;
    const Tensor row = next.index_select(0, index);
    check(row.sum() > 0, "the row must be positive");
    state = next;
    return row;
  }
};

Program compile_formula(ChainFormula formula, const Spec& x, const Spec& y, bool fuse = true) {
  chain_formula = formula;
  const Formulated module;
  return compile(module, trace(module, x, y), CompileOptions{.fuse = fuse});
}

std::ptrdiff_t count_steps(const Program& program, std::string_view name) {
  return std::ranges::count(detail::linked_of(program).steps, name, &detail::runtime::LinkedStep::name);
}

Tensor chain_input(const Shape& shape, unsigned seed) {
  std::minstd_rand random{seed};
  std::vector<float> values(static_cast<std::size_t>(shape.numel()));
  for (float& value : values) value = static_cast<float>(random() % 4001) / 1000 - 2;
  return tensor(values, shape);
}

Tensor mixed_formula(const Tensor& x, const Tensor& y) {
  const Tensor shifted = y - x;
  return 0.5 * shifted * (1 + tanh(shifted * y)) + x;
}

void check_mixed(Instance& instance, const Shape& shape, const Shape& small) {
  const Tensor x = chain_input(shape, 1);
  const Tensor y = chain_input(small, 2);
  const std::vector<double> ys = doubles_of(y.expand(shape));
  std::vector<double> expected = doubles_of(x);
  for (std::size_t at = 0; at < ys.size(); ++at) {
    const double shifted = ys[at] - expected[at];
    expected[at] += 0.5 * shifted * (1 + std::tanh(shifted * ys[at]));
  }
  check_against(instance.run<Tensor>(x, y), expected);
}

TEST_CASE("a pointwise chain takes whole operands, scalars and simple broadcasts") {
  const Shape shape{3, 7, 1, 1699};
  for (const Shape& small : {shape, Shape{}, Shape{1699}, Shape{7, 1, 1699}, Shape{7, 1, 1}, Shape{3, 7, 1, 1}}) {
    CAPTURE(small);
    const Program program = compile_formula(mixed_formula, {DType::f32, shape}, {DType::f32, small});
    CHECK(detail::linked_of(program).steps.size() == 2);
    on_every_machine(program, [&](Instance& instance) { check_mixed(instance, shape, small); });
  }
}

TEST_CASE("a pointwise chain follows dynamic sizes") {
  const Program program = compile_formula(mixed_formula, spec<float, dim("n", 900), 5>, spec<float, dim("n", 900), 1>);
  CHECK(detail::linked_of(program).steps.size() == 2);
  on_every_machine(program, [](Instance& instance) {
    for (const int rows : {900, 0, 1, 103}) check_mixed(instance, {rows, 5}, {rows, 1});
  });
}

TEST_CASE("a pointwise chain gives the bits of its operators, and is cut at 16 of them") {
  const ChainFormula everything = [](const Tensor& x, const Tensor& y) {
    const Tensor a = hardswish(mish(cos(sin(expm1(silu(-x)))))) / sigmoid(erf(gelu(y)));
    const Tensor b = log(sqrt(exp(abs(a)))) + rsqrt(relu(x) + 1) * hardsigmoid(tanh(a));
    return maximum(minimum(a, b), x - y).clamp_min(y).clamp_max(b * 3);
  };
  std::vector<float> values(4099, 0.3F);
  const Tensor ordinary = chain_input({4000}, 3);
  std::ranges::copy(ordinary.span<float>(), values.begin());
  std::ranges::copy(std::array{NAN, INFINITY, -INFINITY, -0.0F}, values.end() - 4);
  const Tensor x = tensor(values, {4099});
  const Tensor y = chain_input({4099}, 4);
  const Program program = compile_formula(everything, spec<float, 4099>, spec<float, 4099>);
  CHECK(count_steps(program, "pointwise_chain") >= 2);
  CHECK(detail::linked_of(program).steps.size() <= 5);
  on_every_machine(program, [&](Instance& instance) {
    Instance unfused{compile_formula(everything, spec<float, 4099>, spec<float, 4099>, false)};
    const Tensor actual = instance.run<Tensor>(x, y);
    const Tensor expected = unfused.run<Tensor>(x, y);
    CHECK(std::ranges::equal(actual.span<float>(), expected.span<float>(), [](float a, float b) {
      return std::bit_cast<int>(a) == std::bit_cast<int>(b) || (std::isnan(a) && std::isnan(b));
    }));
  });
}

TEST_CASE("near misses of a pointwise chain are left alone") {
  const auto fuses = [](ChainFormula formula, const Spec& x, const Spec& y) {
    return has_operator(compile_formula(formula, x, y), "pointwise_chain");
  };
  const ChainFormula sum = [](const Tensor& x, const Tensor& y) { return relu(x + y); };
  CHECK(fuses(sum, spec<float, 4096>, spec<float, 4096>));
  CHECK(!fuses(sum, spec<float, 4095>, spec<float, 4095>));
  CHECK(fuses(sum, spec<double, 4096>, spec<double, 4096>));
  CHECK(!fuses(sum, spec<int, 4096>, spec<int, 4096>));
  CHECK(!fuses(sum, spec<float, 64, 1>, spec<float, 64>));
  CHECK(!fuses(sum, spec<float, 8, 8, 64>, spec<float, 8, 1, 64>));
  CHECK(!fuses(sum, spec<float, dim("n", 4096)>, spec<float, dim("m", 4096)>));
  const ChainFormula shared = [](const Tensor& x, const Tensor& y) {
    const Tensor both = x + y;
    return cat({relu(both), both});
  };
  CHECK(!fuses(shared, spec<float, 4096>, spec<float, 4096>));
  const ChainFormula in_branch = [](const Tensor& x, const Tensor& y) {
    const Tensor both = x + y;
    return cond(x.sum() > 0, [&] { return relu(both); }, [&] { return y; });
  };
  CHECK(!fuses(in_branch, spec<float, 4096>, spec<float, 4096>));
}

TEST_CASE("a pointwise chain updates a state in place only where nobody can tell") {
  const Formulated module;
  const Spec type = spec<float, 64, 80>;
  const Tensor twos = full({64, 80}, 2.0);
  const auto check_state = [](const Instance& instance, double expected) {
    Formulated seen;
    copy_state(instance, seen);
    check_against(seen.state, std::vector<double>(64 * 80, expected));
  };

  Instance averaging{compile(module, trace(module, method<"average">(type)))};
  CHECK(count_steps(averaging.program(), "store") == 0);
  for (int call = 0; call < 2; ++call) averaging.run<Tensor>(twos);
  check_state(averaging, 3);

  Instance changing{compile(module, trace(module, method<"average_and_change">(type)))};
  for (const double change : {2, 1}) check_against(changing.run<Tensor>(twos), std::vector<double>(64 * 80, change));

  Instance checking{compile(module, trace(module, method<"checked_average">(type, spec<std::int64_t, 1>)))};
  CHECK_ERROR("must be positive", checking.run<Tensor>(-twos, zeros({1}, DType::i64)));
  checking.run<Tensor>(twos, zeros({1}, DType::i64));
  check_state(checking, 2);
}

TEST_CASE("a selective build has the operators of a pointwise chain, or names one that it lacks") {
  chain_formula = [](const Tensor& x, const Tensor& y) { return relu(x + y); };
  const Formulated module;
  const Graph graph = trace(module, spec<float, 4096>, spec<float, 4096>);
  const Program program = compile(module, graph);
  CHECK(operators_of(program) == Selection{"pointwise_chain", "add", "relu"});
  CHECK(operators_of(graph) == operators_of(program));

  const std::vector<unsigned char> file = program.to_bytes();
  constexpr Selection lacking = Selection{"pointwise_chain", "add"}.with_instruction_sets({});
  Instance instance{detail::value_or_raise(Program::from_bytes(file.data(), file.size(), {}, only<lacking>))};
  const Tensor x = zeros({4096});
  CHECK_ERROR("leaves out the operator relu", instance.run<Tensor>(x, x));
}

}  // namespace
