// Reflection of what has no WICK_MODULE list of its own: a struct of constants, an adapted template, a Sequential.
#include "support/checks.hpp"

template <class Layer, int Count>
struct ForeignStack {
  std::array<Layer, Count> layers;

  constexpr wick::Tensor forward(wick::Tensor x) const {
    for (const Layer& layer : layers) x = layer(x) + 1;
    return x;
  }
};
WICK_ADAPT((class Layer, int Count), (ForeignStack<Layer, Count>), layers, method(forward, x));

namespace {

using namespace wick;
using namespace wick::test;

struct Limits {
  double low = -1;
  double high = 1;
};

struct Tuning {
  int gain = 2;
  Limits limits;
  std::optional<int> shift;
  std::string_view name = "soft";
  std::array<int, 2> sizes{1, 2};
  DType dtype = DType::f32;
  bool flag : 1 = false;
};

struct Tuned {
  Tuning tuning;
  WICK_MODULE(Tuned, tuning);

  constexpr Tensor forward(const Tensor& x) const {
    return clamp(x * tuning.gain, tuning.limits.low, tuning.limits.high) + tuning.shift.value_or(0);
  }
};

TEST_CASE("a plain struct of constants is part of the concrete type and of jit's guards") {
  static_assert(concrete_type(Tuned{}) == concrete_type(Tuned{}));
  static_assert(concrete_type(Tuned{}) != concrete_type(Tuned{{.limits = {.high = 2}, .shift = {}}}));
  check_tracers_agree<Tuned, spec<float, 2>>();

  Tuned tuned;
  const Tensor x = floats({0.25, 3});
  const Graph graph = trace(tuned, x);
  auto fast = jit(tuned);
  CHECK(fast(x) == Elements{{0.5, 1}});
  tuned.tuning.limits.high = 4;
  CHECK(fast(x) == Elements{{0.5, 4}});
  CHECK_ERROR("tuning.1.1", compile(tuned, graph));
  tuned.tuning.shift = 1;
  CHECK(Instance{compile(tuned, x)}.run(x) == Elements{{1.5, 5}});
}

template <class T>
struct Around {
  int before = 0;
  T value;
  int after = 0;
};
struct MoreLimits : Limits {
  int count = 0;
};
struct WithArray {
  int count = 0;
  Tensor tensors[2];
};
struct WithDefault {
  int count = 0;
  nn::Linear layer{2, 2};
};

template <class... Types>
constexpr bool none_is_member = (!detail::is_member_type<Types> && ...);

TEST_CASE("a plain struct with anything but constants is no member") {
  static_assert(detail::is_member_type<const Limits> && detail::is_member_type<std::vector<Limits>>);
  static_assert(detail::is_member_type<Around<std::string>> && detail::is_member_type<Around<std::vector<Limits>>>);
  static_assert(detail::is_member_type<Around<Size>> && detail::is_member_type<nn::LayerNormOptions>);
  static_assert(none_is_member<Around<Tensor>, Around<Parameter>, Around<State>, Around<Attribute<int>>>);
  static_assert(none_is_member<Around<std::optional<Parameter>>, Around<std::vector<Buffer>>, Around<Around<Tensor>>>);
  static_assert(none_is_member<Around<nn::ReLU>, Around<std::pair<int, Parameter>>, Around<Scalar>, Around<int*>>);
  static_assert(none_is_member<MoreLimits, WithArray, WithDefault>);
}

TEST_CASE("WICK_ADAPT takes a class template") {
  using Stack = ForeignStack<nn::ReLU, 3>;
  static_assert(Module<Stack> && Module<ForeignStack<nn::Tanh, 1>>);
  static_assert(members_of<Stack>.methods[0].schema == "forward(Tensor x) -> Tensor");
  const Tensor x = floats({-5, 1});
  CHECK(call(Stack{}, x) == Elements{{3, 4}});
  CHECK(Instance{compile(Stack{}, x)}.run(x) == Elements{{3, 4}});
  const ForeignStack<nn::Linear, 2> stack{{nn::Linear{2, 2}, nn::Linear{2, 2}}};
  CHECK(named_parameters(stack).back().first == "layers.1.bias");
}

struct Extended : nn::Sequential<nn::ReLU, nn::Tanh> {
  Parameter scale{2};
  WICK_MODULE(Extended, base(nn::Sequential<nn::ReLU, nn::Tanh>), scale);
};

TEST_CASE("members_of sees the layers of a Sequential") {
  using Layers = nn::Sequential<nn::Linear, nn::ReLU, nn::Linear>;
  using Members = std::remove_const_t<decltype(members_of<Layers>)>;
  static_assert(Members::size() == 3 && members_of<Layers>[2].name == "2");
  static_assert(members_of<Layers>["1"].kind == MemberKind::module);
  static_assert(std::is_same_v<Members::type_of<"1">, nn::ReLU>);
  static_assert(std::is_same_v<Members::types, boost::mp11::mp_list<nn::Linear, nn::ReLU, nn::Linear>>);
  static_assert(members_of<Extended>[1].name == "1" && members_of<Extended>[2].name == "scale");
  static_assert(members_of<nn::Sequential<>>.size() == 0);
  CHECK_CONTAINS(text_of(members_of<Layers>), "module 0: wick::nn::Linear");
}

}  // namespace
