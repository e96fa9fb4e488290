#include <cmath>

#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr Tensor doubled(const Tensor& x) { return x * 2; }
constexpr Tensor negated(const Tensor& x) { return -x; }

struct Gain {
  double factor = 2;
  WICK_MODULE(Gain, factor);
  constexpr Tensor forward(const Tensor& x) const { return x * factor; }
};

struct Span {
  BOOST_HANA_DEFINE_STRUCT(Span, (Tensor, low), (Tensor, high));
};

struct Stem {
  Parameter weight{spec<float, 2>, 3.0};
  Buffer mean{spec<float, 2>, 1.0};
  WICK_MODULE(Stem, weight, named(mean, "running_mean"), method(forward, x), method(encode, x, arg(k, 3)),
              overload(mix, Tensor(const Tensor&), x), property(width));

  constexpr Tensor forward(const Tensor& x) const { return (x - mean) * weight; }
  constexpr Tensor encode(const Tensor& x, int k) const { return x * k; }
  constexpr Tensor mix(const Tensor& x) const { return x + 1; }
  constexpr int width() const { return 2; }
};

struct Voice : Stem {
  std::array<Gain, 2> stages{{{2}, {5}}};
  std::optional<Gain> extra;
  State level{2};
  Attribute<double> drive{1.0};
  Tensor (*activation)(const Tensor&) = doubled;
  int scratch = 0;
  WICK_MODULE(Voice, stages, extra, base(Stem), level, drive, activation, ignore(scratch), method(widen, span),
              overload(mix, Tensor(const Tensor&, const Tensor&), x, y), property(volume, set_volume), pre_hook(shift),
              hook(finish));

  using Stem::mix;
  constexpr Tensor forward(Tensor x) {
    for (const Gain& stage : stages) x = stage(x);
    set_volume(volume() + width());
    level = level + 1;
    return activation(mix(Stem::forward(x), level)) * volume();
  }
  constexpr Tensor mix(const Tensor& x, const Tensor& y) const { return x + y; }
  constexpr Span widen(const Span& span) const { return {span.low - mean, span.high + weight}; }
  constexpr Scalar volume() const { return drive; }
  constexpr void set_volume(const Scalar& value) { drive = value; }
  constexpr Tensor shift(const Tensor& x) const { return x + 1; }
  constexpr Tensor finish(const Tensor& y) const { return y - 1; }
};

template <class List>
std::string joined_names(const List& list) {
  std::string names;
  for (const auto& item : list) (names += item.name) += ' ';
  return names;
}

TEST_CASE("S1: members_of lists every member with name, kind and type, base members first") {
  constexpr auto voice = members_of<Voice>;
  static_assert(voice.size() == 7 && voice[0].name == "weight" && voice[0].type == "wick::Parameter");
  static_assert(voice[0].kind == MemberKind::parameter && voice["running_mean"].kind == MemberKind::buffer &&
                voice["stages"].kind == MemberKind::list && voice["extra"].kind == MemberKind::module &&
                voice["level"].kind == MemberKind::state && voice["drive"].kind == MemberKind::attribute &&
                voice["activation"].kind == MemberKind::constant);
  static_assert(std::is_same_v<decltype(voice)::type_of<"extra">, std::optional<Gain>>);
  static_assert(std::is_same_v<decltype(members_of<Stem>)::types, boost::mp11::mp_list<Parameter, Buffer>>);
  static_assert(members_of<nn::ReLU>.size() == 0 && !voice.contains("mean"));
  CHECK(joined_names(voice) == "weight running_mean stages extra level drive activation ");
  CHECK_ERROR("Voice has no member 'levle'", members_of<Voice>["levle"]);
  CHECK(text_of(members_of<Stem>) == R"(Stem
  Parameter weight: wick::Parameter
  Buffer running_mean: wick::Buffer
  method forward(Tensor x) -> Tensor
  method encode(Tensor x, int k=3) -> Tensor
  method mix__0(Tensor x) -> Tensor
  property width: int (read-only)
)");
  CHECK_CONTAINS(text_of(voice), "  property volume: Scalar\n  pre_hook shift\n  hook finish\n");
}

TEST_CASE("S1: concrete_type adds values, shapes and contents, prints as a tree, and is constexpr") {
  static_assert(concrete_type(Voice{}) == concrete_type(Voice{}));
  static_assert(concrete_type(Gain{1}) != concrete_type(Gain{2}));
  static_assert(concrete_type(Gain{1.5}).text().view().ends_with("Gain\n  factor: 1.5\n"));
  Voice voice;
  const std::string tree = text_of(concrete_type(voice));
  CHECK_CONTAINS(tree,
                 "Voice\n  weight: Parameter f32[2]\n  running_mean: Buffer f32[2]\n  stages: list of 2\n    0: ");
  CHECK_CONTAINS(tree, "Gain\n      factor: 5.0\n  extra: None\n  level: State f32[2]\n");
  voice.extra = Gain{7};
  CHECK_CONTAINS(text_of(concrete_type(voice)), "Gain\n    factor: 7.0\n  level");
}

struct Signatures {
  WICK_MODULE(Signatures, method(clear), method(many), method(clear),
              method(defaults, arg(mask, std::nullopt), arg(eps, 1e-5), arg(scale, 2), arg(causal, true),
                     arg(mode, "tanh")));
  void clear() {}
  std::pair<Tensor, std::vector<Tensor>> many(Size, const Scalar&, const std::array<Tensor, 2>&) const { return {}; }
  std::optional<Tensor> defaults(std::optional<Tensor> mask, double, float, bool, std::string_view) { return mask; }
};

TEST_CASE("S9: entry points are forward and each method, once each, with schemas from their types") {
  constexpr auto& methods = members_of<Signatures>.methods;
  static_assert(methods.size() == 3 && methods[0].schema == "clear() -> None");
  static_assert(methods[1].schema == "many(int input, Scalar input_1, Tensor[2] input_2) -> (Tensor, Tensor[])");
  static_assert(methods[2].schema ==
                R"(defaults(Tensor? mask=None, float eps=1e-05, float scale=2.0, bool causal=True, str mode="tanh"))"
                " -> Tensor?");
  // Voice hides the forward that Stem lists.
  static_assert(members_of<Voice>.methods[0].schema == "forward(Tensor input) -> Tensor");
  static_assert(members_of<Voice>.methods[3].schema == "widen(Span span) -> Span");
  static_assert(members_of<nn::Sequential<Gain>>.methods[0].schema == "forward(...) -> ...");
  CHECK(joined_names(members_of<Voice>.methods) == "forward encode mix__0 widen mix__1 ");
}

struct Relisting : Stem {
  WICK_MODULE(Relisting, base(Stem), named(weight, "kernel"), named(mean, "running_mean"), method(encode, y),
              overload(mix, Tensor(const Tensor&), z), property(width));
  constexpr Tensor encode(const Tensor& y) const { return -y; }
  constexpr Tensor mix(const Tensor& z) const { return z + 10; }
  constexpr double width() const { return 0.5; }
};

TEST_CASE("S1: what a derived class lists again keeps its place and takes the later definition") {
  constexpr auto relisting = members_of<Relisting>;
  CHECK(joined_names(relisting) == "kernel running_mean ");
  CHECK(joined_names(relisting.methods) == "forward encode mix__0 ");
  static_assert(relisting.methods[1].schema == "encode(Tensor y) -> Tensor");
  static_assert(relisting.methods[2].schema == "mix__0(Tensor z) -> Tensor");
  static_assert(relisting.properties.size() == 1 && relisting.properties[0].type == "float");
  Instance model{compile(Relisting{}, method<"encode">(spec<float, 1>))};
  CHECK(model.run<Tensor>("encode", floats({2})) == Elements{{-2}});
}

struct Repeat {
  const int times;
  std::string mode;
  WICK_MODULE(Repeat, times, mode);
  Repeat(int pairs, std::string name) : times{2 * pairs}, mode{std::move(name)} {}
  Tensor forward(const Tensor& x) const { return mode == "add" ? x + times : x * times; }
};

TEST_CASE("S2: a constant's value may come from a constructor") {
  static_assert(members_of<Repeat>["times"].kind == MemberKind::constant);
  in_every_way(Repeat{2, "add"}, [](auto& run) { CHECK(run(floats({1})) == Elements{{5}}); }, spec<float, 1>);
  in_every_way(Repeat{3, "mul"}, [](auto& run) { CHECK(run(floats({2})) == Elements{{12}}); }, spec<float, 1>);
  CHECK_ERROR("times", compile(Repeat{3, "add"}, trace(Repeat{2, "add"}, spec<float, 1>)));
}

struct Forgetful : Stem {
  Parameter spare{3};
  std::ostringstream* log = nullptr;
  WICK_MODULE(Forgetful, base(Stem), ignore(mean), ignore(width), ignore(spare), ignore(log));
  constexpr Tensor forward(const Tensor& x) const { return x * weight; }
};

TEST_CASE("S3: ignore takes a member or property out of the type, checkpoints and programs") {
  static_assert(members_of<Forgetful>.size() == 1 && members_of<Forgetful>.properties.empty());
  Forgetful net;
  net.spare = Parameter{9};
  net.mean = Buffer{spec<float, 5>, 0.0};
  CHECK(concrete_type(net) == concrete_type(Forgetful{}));
  const TemporaryFolder folder;
  save_weights(net, folder.path() / "net.safetensors");
  const Checkpoint file = Checkpoint::open(folder.path() / "net.safetensors");
  CHECK(file.names().size() == 1);
  CHECK(file["weight"] == Elements{{3, 3}});
  CHECK_NOTHROW(load_weights(net, file));
  in_every_way(net, [](auto& run) { CHECK(run(floats({1, 2})) == Elements{{3, 6}}); }, spec<float, 2>);
}

/// Two of these can differ in nothing but what their hook does.
struct HookedGain : Gain {
  Tensor (*after)(const Tensor&) = doubled;
  WICK_MODULE(HookedGain, base(Gain), after, hook(finish));
  Tensor finish(const Tensor& y) const { return after(y); }
};

struct Rack {
  std::vector<Gain> row{{1}, {2}};
  nn::ModuleDict<Gain> keyed{{"a", {1}}, {"b", {1}}};
  WICK_MODULE(Rack, row, keyed);
};

template <class Tag>
struct Tagged {
  WICK_MODULE(Tagged);
};

TEST_CASE("S4: concrete types are equal when class, constants, functions, hooks, shapes and children agree") {
  const auto differs = []<class M>(M module, auto change) {
    const ConcreteType before = concrete_type(module);
    change(module);
    return concrete_type(module) != before;
  };
  CHECK(concrete_type(nn::ReLU{}) != concrete_type(nn::Tanh{}));
  CHECK(concrete_type(Gain{0.0}) != concrete_type(Gain{-0.0}));
  CHECK(concrete_type(Gain{1.0}) != concrete_type(Gain{std::nextafter(1.0, 2.0)}));
  CHECK(concrete_type(Gain{std::nan("")}) == concrete_type(Gain{std::nan("")}));
  CHECK(concrete_type(Repeat{1, "add"}) != concrete_type(Repeat{1, "mul"}));
  CHECK(differs(HookedGain{}, [](HookedGain& gain) { gain.after = negated; }));
  CHECK_ERROR("after", compile(HookedGain{{}, negated}, trace(HookedGain{}, spec<float, 2>)));
  CHECK(differs(Voice{}, [](Voice& voice) { voice.activation = negated; }));
  CHECK(differs(Voice{}, [](Voice& voice) { voice.weight = Parameter{3}; }));
  CHECK(differs(Voice{}, [](Voice& voice) { voice.weight = Parameter{spec<double, 2>}; }));
  CHECK(differs(Voice{}, [](Voice& voice) { voice.extra = Gain{}; }));
  CHECK(differs(Rack{}, [](Rack& rack) { rack.row.pop_back(); }));
  CHECK(differs(Rack{}, [](Rack& rack) { std::swap(rack.row[0], rack.row[1]); }));
  CHECK(differs(Rack{}, [](Rack& rack) { rack.keyed = {{"b", {1}}, {"a", {1}}}; }));
  CHECK(concrete_type(nn::Sequential<nn::ReLU, nn::Tanh>{}) != concrete_type(nn::Sequential<nn::Tanh, nn::ReLU>{}));

  CHECK_FALSE(differs(Voice{}, [](Voice& voice) { voice.weight = floats({8, 9}); }));
  CHECK_FALSE(differs(Voice{}, [](Voice& voice) { voice.weight = Parameter{2}; }));
  CHECK_FALSE(differs(Voice{}, [](Voice& voice) { voice.drive = 4.0; }));
  CHECK_FALSE(differs(Voice{}, [](Voice& voice) { voice(ones({2})); }));
}

// clang-format off
#define TWO_LAMBDAS constexpr auto one_lambda = [] {}; constexpr auto other_lambda = [] {}
// clang-format on
TWO_LAMBDAS;  // From one macro, they have one location and so one name.

TEST_CASE("S4: two classes that print alike are not confused") {
  using One = Tagged<decltype(one_lambda)>;
  using Other = Tagged<decltype(other_lambda)>;
  static_assert(concrete_type(One{}) == concrete_type(One{}));
  CHECK(text_of(concrete_type(One{})) == text_of(concrete_type(Other{})));
  CHECK(concrete_type(One{}) != concrete_type(Other{}));
}

struct Tower {
  std::array<Stem, 2> floors;
  WICK_MODULE(Tower, floors);
  Tensor forward(const Tensor& x) const { return floors[1](floors[0](x)); }
};

TEST_CASE("S6: an unloaded parameter or buffer is an error that gives its path, when run or compiled") {
  const auto check = [](const Tower& tower, const char* path) {
    for (const std::string& error :
         {error_of([&] { return tower(ones({2})); }), error_of([&] { return compile(tower, spec<float, 2>); }),
          error_of([&] { return compile(tower, trace(tower, spec<float, 2>)); })}) {
      CHECK_CONTAINS(error, path);
      CHECK_CONTAINS(error, "not loaded");
    }
  };
  Tower tower;
  tower.floors[1].weight = Parameter{2};
  check(tower, "floors.1.weight");
  tower = {};
  tower.floors[0].mean = Buffer{2};
  check(tower, "floors.0.running_mean");
}

TEST_CASE("S13: hooks, properties, bases, attributes and containers work in both tracers") {
  static_assert(members_of<Voice>.properties[1].has_setter && !members_of<Voice>.properties[0].has_setter);
  check_tracers_agree<Voice, spec<float, 2>>();
  const auto check = [](auto&& run) {
    CHECK(run(floats({0, 1})) == Elements{{167, 347}});
    CHECK(run(floats({0, 1})) == Elements{{289, 589}});
  };
  in_every_way(Voice{}, check, spec<float, 2>);
  Instance model{compile(Voice{}, static_trace<Voice, spec<float, 2>>)};
  check([&](const Tensor& x) { return model.run(x); });
}

TEST_CASE("S10: both tracers pick an overload by its arguments") {
  constexpr auto pair = spec<float, 2>;
  check_tracers_agree<Voice, method<"mix">(pair, pair)>();
  static_assert(static_trace<Voice, method<"mix">(pair)>.output_shape(0) == Shape{2});
}

TEST_CASE("S16: a Hana struct is an argument and a result in both tracers") {
  constexpr auto request = method<"widen">(specs(spec<float, 2>, spec<float, 2>));
  check_tracers_agree<Voice, request>();
  Instance model{compile(Voice{}, static_trace<Voice, request>)};
  const Span span{floats({1, 2}), floats({3, 4})};
  for (const Span& wide : {Voice{}.widen(span), model.run<Span>("widen", span)}) {
    CHECK(wide.low == Elements{{0, 1}});
    CHECK(wide.high == Elements{{6, 7}});
  }
}

struct Masked {
  WICK_MODULE(Masked, method(apply, x, arg(mask, std::nullopt)));
  Tensor apply(const Tensor& x, const std::optional<Tensor>& mask) const { return mask ? x * *mask : x; }
};

TEST_CASE("a method of two arguments may default to nullopt") {
  CHECK(members_of<Masked>.methods[0].schema == "apply(Tensor x, Tensor? mask=None) -> Tensor");
}

#define TEN_NAMES(p) p##0, p##1, p##2, p##3, p##4, p##5, p##6, p##7, p##8, p##9
#define HUNDRED_NAMES                                                                                             \
  TEN_NAMES(a), TEN_NAMES(b), TEN_NAMES(c), TEN_NAMES(d), TEN_NAMES(e), TEN_NAMES(f), TEN_NAMES(g), TEN_NAMES(h), \
      TEN_NAMES(i), TEN_NAMES(j)

struct Hundred {
  Gain HUNDRED_NAMES;
  WICK_MODULE(Hundred, HUNDRED_NAMES);
  constexpr Tensor forward(const Tensor& x) const { return j9(a0(x)); }
};

TEST_CASE("a module can have 100 members") {
  static_assert(members_of<Hundred>.size() == 100 && members_of<Hundred>[99].name == "j9");
  Instance model{compile(Hundred{}, static_trace<Hundred, spec<float, 1>>)};
  CHECK(model.run(floats({3})) == Elements{{12}});
}

}  // namespace
