#include <thread>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto two = spec<float, 2>;

// Whatever way a class holds its data, listing or ignoring all of it is enough. test/rejected has the opposite cases.

struct Tag {};
struct Settings {
  int verbosity = 0;
};
struct Shifted {
  Parameter shift{two, 1.0};
};

class Private : Tag {
 public:
  WICK_MODULE(Private, weight_, ignore(flags_), ignore(outside_), ignore(history_));
  explicit Private(const int& outside) : outside_{outside} {}
  Tensor forward(const Tensor& x) const { return x * weight_ + outside_ + history_[0] + flags_; }

 private:
  Parameter weight_{two, 2.0};
  unsigned flags_ : 3 = 0;
  const int& outside_;
  float history_[3]{};
};

struct Mixed : nn::Sequential<nn::ReLU>, Shifted, Settings, Tag {
  Parameter scale{two, 3.0};
  bool negates = true;
  WICK_MODULE(Mixed, base(nn::Sequential<nn::ReLU>), shift, ignore(Settings), scale, negates);
  Tensor forward(const Tensor& x) const { return Sequential::forward(x) * scale * (negates ? -1 : 1) + shift; }
};

struct Polymorphic {
  Polymorphic() = default;
  Polymorphic(const Polymorphic&) = default;
  Polymorphic& operator=(const Polymorphic&) = default;
  virtual ~Polymorphic() = default;
  WICK_MODULE(Polymorphic);
};

struct Closed {
  Parameter weight{two, 1.0};
  int anything = 0;
  WICK_MODULE(Closed, weight, ignore(Closed));
};

template <class M>
std::string parameter_names(const M& module) {
  std::string names;
  for (const auto& [name, parameter] : named_parameters(module)) names += name + ' ';
  return names;
}

TEST_CASE("V1: a module that lists or ignores all its data compiles, and nothing that it lists is lost") {
  const int outside = 5;
  CHECK(parameter_names(Private{outside}) == "weight_ ");
  CHECK(parameter_names(Mixed{}) == "shift scale ");
  CHECK(parameter_names(Polymorphic{}).empty());
  CHECK(parameter_names(Closed{}) == "weight ");
  in_every_way(Private{outside}, [](auto& run) { CHECK(run(floats({1, 2})) == Elements{{7, 9}}); }, two);
  in_every_way(Mixed{}, [](auto& run) { CHECK(run(floats({-1, 2})) == Elements{{1, -5}}); }, two);
}

struct Filter {
  float last = 0;
};

struct Scratch {
  int change = -1;
  int count = 0;
  double gain = 1;
  Tensor table = ones({2});
  std::array<float, 2> taps{1, 1};
  std::vector<Tensor> seen;
  std::optional<int> limit;
  Filter filter;
  nn::LeakyReLU hidden{0.5};
  WICK_MODULE(Scratch, change, ignore(count), ignore(gain), ignore(table), ignore(taps), ignore(seen), ignore(limit),
              ignore(filter), ignore(hidden));

  constexpr Tensor forward(const Tensor& x) {
    if (change == 0) ++count;
    if (change == 1) gain *= 2;
    if (change == 2) table = table + x;
    if (change == 3) taps[1] = 7;
    if (change == 4) seen.push_back(x);
    if (change == 5) limit = 0;
    if (change == 6) filter.last = 1;
    if (change == 7) hidden.negative_slope = 0;
    return x * table * gain * taps[1];
  }
};

struct HoldsScratch {
  Scratch inner;
  WICK_MODULE(HoldsScratch, inner);
  constexpr Tensor forward(const Tensor& x) { return inner(x); }
};

template <int Change>
struct Changing : Scratch {
  constexpr Changing() { change = Change; }
  WICK_MODULE(Changing, base(Scratch));
};

TEST_CASE("V2: an ignored tensor or number that forward changes is an error that names it") {
  int change = 0;
  for (const std::string name : {"count", "gain", "table", "taps", "seen", "limit", "filter", "hidden"}) {
    HoldsScratch net;
    net.inner.change = change++;
    const std::string message = error_of([&] { return trace(net, two); });
    CHECK(message.starts_with("inner." + name + ": the method changes this ignored member"));
    CHECK_CONTAINS(message, "wick::State");
    CHECK_CONTAINS(message, "wick::Attribute");
  }
  CHECK_CONTAINS((static_error<Changing<1>, two>()), "gain: the method changes this ignored member");
  CHECK_CONTAINS((static_error<Changing<2>, two>()), "table: the method changes this ignored member");
  CHECK_ERROR("changes what it has captured", trace([n = 0](const Tensor& x) mutable { return x * ++n; }, two));
  CHECK_ERROR("changes what it has captured", trace([h = ones({2})](const Tensor& x) mutable { return h += x; }, two));
}

TEST_CASE("V2: under jit, an ignored member that forward changes gives eager's numbers") {
  auto fast = jit(Changing<2>{});
  for (const double expected : {2, 3, 4}) CHECK(fast(ones({2})) == Elements{{expected, expected}});
}

struct Ramp {
  State ramp{linspace(0, 1, 3)};
  State level{ones({1}) * 2};
  Buffer offsets{arange(3, DType::f32)};
  WICK_MODULE(Ramp, ramp, level, offsets);

  constexpr Tensor forward(const Tensor& x) {
    const Tensor y = x * ramp * level + offsets;
    ramp = ramp + 1;
    return y;
  }
  void restart() { reset(*this); }
};

TEST_CASE("V3: a tensor is a start value, eagerly, compiled, after a reset and after calls") {
  const Tensor x = ones({3});
  const auto check = [&](auto& run) {
    for (int round = 0; round < 2; ++round, run.reset()) {
      CHECK(run(x) == Elements{{0, 2, 4}});
      CHECK(run(x) == Elements{{2, 4, 6}});
    }
  };
  in_every_way(Ramp{}, check, x);
  Ramp used;
  used(x);
  initialize(used);
  CHECK(Instance{compile(used, static_trace<Ramp, spec<float, 3>>)}.run(x) == Elements{{0, 2, 4}});
  CHECK_ERROR("undefined", State{Tensor{}});
}

TEST_CASE("V3: keep_state makes the present value the start, and replacing a member replaces its start") {
  const Tensor x = ones({3});
  Ramp net;
  net(x);
  keep_state(net);
  const auto starts_with = [&](const Elements& expected) {
    const auto check = [&](auto& run) {
      for (int round = 0; round < 2; ++round, run.reset()) CHECK(run(x) == expected);
    };
    in_every_way(net, check, x);
  };
  starts_with({{2, 4, 6}});
  net.ramp = State{spec<float, 3>, 5.0};
  starts_with({{10, 11, 12}});
  net = Ramp{};
  starts_with({{0, 2, 4}});
}

struct Reseeded {
  Generator generator;
  nn::Dropout drop{0.5};
  Parameter weight{4};
  int action = 0;
  WICK_MODULE(Reseeded, generator, drop, weight, action);

  Tensor forward(const Tensor& x) {
    if (action == 0) manual_seed(generator, 7);
    if (action == 1) manual_seed(*this, 8);
    if (action == 2) initialize(*this, 9);
    if (action == 3) train(drop);
    const Tensor y = drop(rand_like(x, generator) + weight);
    if (action == 3) eval(drop);
    return y;
  }
};

TEST_CASE("V34: manual_seed, initialize and train inside forward give eager's numbers") {
  const Tensor x = zeros({4});
  for (const int action : {0, 1, 2, 3}) {
    INFO("action ", action);
    Reseeded net;
    net.action = action;
    initialize(net, 1);
    Reseeded eager = net;
    const std::array expected{eager(x), eager(x), eager(x)};
    CHECK(equal(expected[0], expected[1]) == (action != 3));
    const auto check = [&](auto&& run) {
      for (const Tensor& y : expected) CHECK(run(x) == Near{y});
    };
    in_every_way(net, check, x);
    check(jit(Reseeded{net}));
  }
}

struct Meddling {
  std::array<nn::Dropout, 2> drops;
  void (*meddle)(Meddling&);
  WICK_MODULE(Meddling, drops, meddle);
  Tensor forward(const Tensor& x) { return meddle(*this), x; }
};

TEST_CASE("V34: what a graph cannot repeat is an error") {
  const auto refusal = [](void (*meddle)(Meddling&)) {
    return error_of([&] { return trace(Meddling{{}, meddle}, two); });
  };
  CHECK_CONTAINS(refusal([](Meddling& net) { train(net.drops[0]); }), "drops.0.training: the method changes");
  CHECK_CONTAINS(refusal([](Meddling& net) { train(net), eval(net); }), "two generators have one seed");
  CHECK_CONTAINS(refusal([](Meddling& net) { keep_state(net); }), "keep_state: a graph cannot change");
  Generator outside;
  CHECK_ERROR("not in the module tree", trace([&](const Tensor& x) { return manual_seed(outside, 1), x; }, two));
}

struct Coin {
  Generator generator;
  WICK_MODULE(Coin, generator);
  constexpr Tensor forward(const Tensor& p) {
    const Tensor tossed = bernoulli(p, generator);
    return tossed + 0 * bernoulli(full({2}, 0.5), generator);
  }
};

TEST_CASE("V37: bernoulli refuses a probability outside 0 to 1") {
  check_tracers_agree<Coin, two>();
  const auto check = [](auto& run) {
    CHECK(run(floats({0, 1})) == Elements{{0, 1}});
    for (const float wrong : {1.5F, -0.1F, std::numeric_limits<float>::quiet_NaN()})
      CHECK_ERROR("every probability is from 0 to 1", run(floats({0.5F, wrong})));
  };
  in_every_way(Coin{}, check, two);
}

struct Normed {
  nn::BatchNorm1d norm{2};
  std::vector<nn::Dropout> drops{{0.5}};
  WICK_MODULE(Normed, norm, drops);
  Tensor forward(const Tensor& x) const { return drops[0](norm(x)); }
};

struct Borrowing {
  const Normed* shared;
  WICK_MODULE(Borrowing, ignore(shared));
  Tensor forward(const Tensor& x) { return (*shared)(x); }  // NOLINT(readability-make-member-function-const)
};

TEST_CASE("V19: in training mode a const call is an error and writes nothing, on any threads") {
  const Tensor x = floats({1, 2, 3, 6}).reshape({2, 2});
  Normed net;
  initialize(net);
  train(net);
  const Normed& shared = net;
  std::array<std::string, 2> messages;
  std::thread other{[&] { messages[0] = error_of([&] { return shared(x); }); }};
  messages[1] = error_of([&] { return shared(x); });
  other.join();
  for (const std::string& message : messages) CHECK(message.starts_with("norm: in training mode this layer changes"));
  CHECK_ERROR("through const", shared.drops[0](x));
  CHECK_ERROR("through const", Borrowing{&shared}(x));
  CHECK(net.norm.running_mean.value() == Elements{{0, 0}});
  CHECK(net.norm.num_batches_tracked.value() == Elements{{0}, Shape{}, DType::i64});
  CHECK(net.drops[0].generator.offset.value() == 0);

  // The layers are reached through a const forward, but the call began without const.
  net(x);
  CHECK(net.norm.running_mean.value() == Elements{{0.2, 0.4}});
  CHECK(net.drops[0].generator.offset.value() == 1);
  eval(net);
  CHECK(shared(x).shape() == x.shape());
}

TEST_CASE("V19: every layer that draws in training mode refuses a const call") {
  const Tensor x = ones({3, 4});
  const auto check = [](auto layer, const auto&... inputs) {
    initialize(layer);
    CHECK(error_of([&] { return std::as_const(layer)(inputs...); }) == "no error");
    train(layer);
    CHECK(error_of([&] { return layer(inputs...); }) == "no error");
    CHECK_ERROR("through const", std::as_const(layer)(inputs...));
  };
  check(nn::GRU{4, 2, {.num_layers = 2, .dropout = 0.5}}, x);
  check(nn::MultiheadAttention{4, 2, {.dropout = 0.5}}, x, x, x);
  check(nn::InstanceNorm1d{3, {.track_running_stats = true}}, x);
}

const bool tracing_at_start_up = is_tracing();

struct AsksIfTracing {
  WICK_MODULE(AsksIfTracing);
  constexpr Tensor forward(const Tensor& x) const {
    const auto tracing = is_tracing();
    if (!is_tracing()) return x;
    return x + (tracing ? 1 : 2);
  }
};

TEST_CASE("V10: a const bool has the value that is_tracing has when the program runs") {
  const bool tracing = is_tracing();
  const bool eager = !is_tracing();
  static const auto kept = is_tracing();
  CHECK((!tracing && eager && !kept && !tracing_at_start_up));
  const auto asks = [](const Tensor& x) {
    const bool inside = is_tracing();
    return x + (inside ? 1 : 0);
  };
  CHECK(asks(zeros({2})) == Elements{{0, 0}});
  CHECK(Instance{compile(asks, two)}.run(zeros({2})) == Elements{{1, 1}});
  CHECK(AsksIfTracing{}(zeros({2})) == Elements{{0, 0}});
  CHECK(Instance{compile(AsksIfTracing{}, static_trace<AsksIfTracing, two>)}.run(zeros({2})) == Elements{{1, 1}});
}

struct Counting {
  mutable int calls = 0;
  WICK_MODULE(Counting, ignore(calls));
  constexpr Tensor forward(const Tensor& x) const { return x; }
};

TEST_CASE("an ignored member may be mutable under static_trace") { check_tracers_agree<Counting, two>(); }

}  // namespace
