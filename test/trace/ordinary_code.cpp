// Ordinary C++ that could fool a tracer.
#include <functional>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto scalar = spec<float>;

struct Tempered {
  nn::Linear fc{2, 2};
  double temperature = 1;
  std::optional<nn::Linear> extra;
  WICK_MODULE(Tempered, fc, temperature, extra);
  constexpr Tensor forward(const Tensor& x) const { return fc(x) / temperature; }
};

TEST_CASE("U1: a graph from the compiler refuses a module that differs") {
  const Graph graph = static_trace<Tempered, spec<float, 2>>;
  const auto changed = [&](auto change) {
    Tempered net;
    change(net);
    initialize(net);
    return error_of([&] { return compile(net, graph); });
  };
  CHECK(changed([](Tempered&) {}) == "no error");
  CHECK_CONTAINS(changed([](Tempered& net) { net.temperature = 2; }),
                 "temperature: the graph of forward was traced with 1.0, but the module has 2.0");
  CHECK_CONTAINS(changed([](Tempered& net) { net.fc = {2, 3}; }), "fc.weight: ");
  CHECK_CONTAINS(changed([](Tempered& net) { net.extra.emplace(1, 1); }), "extra: ");
  CHECK_ERROR("Tempered", compile(nn::Linear{2, 2}, graph));
}

struct Counting {
  int step = 0;
  std::vector<int> seen;
  bool pushes = false;
  WICK_MODULE(Counting, step, seen, pushes);
  Tensor forward(const Tensor& x) {
    if (pushes) seen.push_back(1);
    else ++step;
    return x;
  }
};

struct DoubleBuffered {
  std::vector<State> front{State{scalar}};
  std::vector<State> back{State{scalar}};
  WICK_MODULE(DoubleBuffered, front, back);
  Tensor forward(const Tensor& x) {
    Tensor before_last = front[0];
    front[0] = x;
    front.swap(back);
    return before_last;
  }
};

TEST_CASE("swapping containers of states in forward is an error, and jit runs it eagerly") {
  CHECK_ERROR("front.0: the method moves or replaces this member", trace(DoubleBuffered{}, scalar));
  auto fast = wick::jit(DoubleBuffered{});
  for (const double step : {1, 2, 3, 4}) CHECK(fast(full({}, step)) == Elements{{step > 2 ? step - 2 : 0}, Shape{}});
}

struct CountingProperly {
  Attribute<int> step;
  WICK_MODULE(CountingProperly, step);
  constexpr Tensor forward(const Tensor& x) { return x + ++step; }
};

TEST_CASE("U2: changing a plain member in forward is an error that names it") {
  Counting net;
  CHECK_ERROR("step: the method changes this member from 0 to 1", trace(net, scalar));
  CHECK_ERROR("Attribute", trace(net, scalar));
  net.pushes = true;
  CHECK_ERROR("seen: the method changes this member from list of 0 to list of 1", trace(net, scalar));
  CHECK((net.step == 0 && net.seen.empty()));
  check_tracers_agree<CountingProperly, scalar>();
  const auto counts = [](auto& model) {
    for (const double expected : {1, 2, 3}) CHECK(model(zeros({})) == Elements{{expected}, Shape{}});
  };
  in_every_way(CountingProperly{}, counts, scalar);
}

struct Leaky {
  State listed{spec<float>, 1.0};
  State unlisted{spec<float>, 1.0};
  Parameter weight{spec<float>, 1.0};
  Buffer buffer{spec<float>, 1.0};
  Attribute<double> gain{1.0};
  std::function<Tensor(Leaky&, Tensor)> body;
  WICK_MODULE(Leaky, listed, ignore(unlisted), ignore(weight), ignore(buffer), ignore(gain), ignore(body));
  Tensor forward(const Tensor& x) { return body(*this, x); }
};

TEST_CASE("U3: a member that the tracer cannot see is an error, and the user's object is unchanged") {
  Leaky net;
  const std::function<Tensor(Leaky&, Tensor)> bodies[] = {
      [](Leaky& self, const Tensor& x) { return x * self.weight; },
      [](Leaky& self, const Tensor& x) { return x + self.buffer.exp(); },
      [](Leaky& self, const Tensor& x) { return x * self.gain; },
      [](Leaky& self, const Tensor& x) { return x * self.weight.item<float>(); },
      [](Leaky& self, const Tensor&) -> Tensor { return self.unlisted; },
      [](Leaky& self, const Tensor& x) -> Tensor { return self.unlisted = x; },
      [&net](Leaky&, const Tensor& x) { return x + net.listed; },
      [&net](Leaky&, const Tensor& x) -> Tensor { return net.listed = x; },
      [&net](Leaky& self, const Tensor&) -> Tensor { return net.listed = self.listed; },
      [&net](Leaky&, const Tensor& x) { return net.listed = 5, net.gain = 5, x; },
      [&net](Leaky&, const Tensor& x) { return net.gain = 5, x; },
  };
  for (const auto& body : bodies) {
    INFO("body ", &body - bodies);
    net.body = body;
    CHECK_ERROR("is not in the module tree being traced", trace(net, scalar));
    CHECK(net.listed == Elements{{1}, Shape{}});
    CHECK(net.gain.value() == 1);
  }
}

TEST_CASE("U4: a tensor or size kept from an earlier trace is an error") {
  Tensor kept;
  Size kept_size;
  int round = 0;
  const auto function = [&](const Tensor& x) {
    if (round == 0) std::tie(kept, kept_size) = std::pair{x + 1, x.size(0)};
    return round == 2 ? x.narrow(0, 0, kept_size) : x + kept;
  };
  // Each trace's tracer is at the same address, since they are made by the same call.
  for (; round < 3; ++round) {
    const std::string message = error_of([&] { return trace(function, spec<float, dim("n", 4)>); });
    CHECK_CONTAINS(message, round == 0 ? "no error" : "outside the trace that made it");
  }
  CHECK_ERROR("outside the trace that made it", kept + 1);
  CHECK_ERROR("outside the trace that made it", kept.item<float>());
  CHECK_ERROR("outside the trace that made it", kept_size + 1);
}

struct Accumulator {
  State total{spec<float>};
  WICK_MODULE(Accumulator, total);
  constexpr Tensor forward(const Tensor& x) { return total += x; }
};

template <class Layer>
struct CopiesLayers {
  std::array<Layer, 2> layers{};
  WICK_MODULE(CopiesLayers, layers);
  constexpr Tensor forward(Tensor x) {
    for (auto layer : layers) x = layer(x);  // NOLINT(performance-for-range-copy)
    return x;
  }
};

TEST_CASE("U5: looping over copies of layers that have state is an error") {
  const std::string message = error_of([] { return trace(CopiesLayers<Accumulator>{}, scalar); });
  CHECK_CONTAINS(message, "layers.0: assign: this is a copy of a member");
  CHECK_CONTAINS(message, "auto&");
  CHECK(static_error<CopiesLayers<Accumulator>, scalar>() == message);
  check_tracers_agree<CopiesLayers<Tempered>, spec<float, 2>>();
  CHECK_CONTAINS(text_of(trace(CopiesLayers<Tempered>{}, spec<float, 2>)), "# layers.1.fc ");
}

template <bool UsesSwap>
struct Swapping {
  State a{spec<float>, 1.0};
  State b{spec<float>, 2.0};
  WICK_MODULE(Swapping, a, b);
  constexpr Tensor forward() {
    if (UsesSwap) {
      std::swap(a, b);
    } else {
      const Tensor old = a;
      a = b;
      b = old;
    }
    return a;
  }
};

TEST_CASE("U6: two states swap") {
  const auto swaps = [](auto& model) {
    for (int round = 0; round < 2; ++round, model.reset())
      for (const double expected : {2, 1, 2}) CHECK(model() == Elements{{expected}, Shape{}});
  };
  in_every_way(Swapping<false>{}, swaps);
  in_every_way(Swapping<true>{}, swaps);
  check_tracers_agree<Swapping<false>>();
  check_tracers_agree<Swapping<true>>();
}

struct Recovering {
  Tempered wrong{.fc = {3, 3}, .extra = {}};
  nn::Linear right{2, 2};
  WICK_MODULE(Recovering, wrong, right);
  Tensor forward(const Tensor& x) const {
    try {
      return wrong(x);
    } catch (const Error&) {
      return relu(right(x));
    }
  }
};

TEST_CASE("U7: a shape error that forward catches leaves a valid graph with the right paths") {
  Recovering net;
  initialize(net);
  const std::string text = text_of(trace(net, spec<float, 2>));
  CHECK_CONTAINS(text, "# right ordinary_code.cpp");
  CHECK(text.find("wrong") == std::string::npos);
  const Tensor x = floats({-1, 2});
  in_every_way(net, [&](auto& model) { CHECK(model(x) == Near{relu(net.right(x))}); }, spec<float, 2>);
}

template <int Depth>
struct Nested {
  Nested<Depth - 1> rather_long_name;
  WICK_MODULE(Nested, rather_long_name);
  constexpr Tensor forward(const Tensor& x) const { return rather_long_name(x); }
};
template <>
struct Nested<0> {
  nn::Embedding table{3, 2};
  WICK_MODULE(Nested, table);
  constexpr Tensor forward(const Tensor& x) const { return table(x); }
};

TEST_CASE("U9: modules nested 40 deep keep whole names and whole causes") {
  std::string path;
  for (int depth = 0; depth < 40; ++depth) path += "rather_long_name.";
  path += "table";
  Nested<40> net;
  initialize(net);
  CHECK(named_parameters(net)[0].first == path + ".weight");
  const std::string wrong_type = path + ": embedding: indices must be i64 or i32, not f32 (ordinary_code.cpp:";
  CHECK(error_of([&] { return trace(net, scalar); }).starts_with(wrong_type));
  CHECK(static_error<Nested<40>, scalar>().starts_with(wrong_type));
  const auto fails = [&](auto& model) {
    const std::string message = error_of([&] { return model(full({}, 7)); });
    CHECK(message.starts_with(path + ": embedding: index 7"));
    CHECK_CONTAINS(message, "(ordinary_code.cpp:");
  };
  in_every_way(net, fails, spec<std::int64_t>);
}

}  // namespace
