// Native classes: WICK_CLASS, Opaque, and the fakes that are traced in their place.
#include <deque>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto pair_spec = spec<float, 2>;

struct Queue {
  WICK_CLASS(Queue, "test::Queue", push, pop, top, size, joined, repeat, peek);

  std::deque<Tensor> items;
  std::string* log = nullptr;

  void note(const char* what) const {
    if (log) *log += what;
  }
  void push(const Tensor& x) {
    note("+");
    items.push_back(x);
  }
  Tensor pop() {
    note("-");
    if (items.empty()) throw std::out_of_range{"the queue is empty"};
    Tensor first = items.front();
    items.pop_front();
    return first;
  }
  Tensor top() const { return items.front(); }
  int size() const {
    note("#");
    return static_cast<int>(items.size());
  }
  Tensor joined() const { return cat(std::vector(items.begin(), items.end())); }
  static std::pair<Tensor, bool> repeat(int count, double value) { return {full({count}, value), value > 1}; }
  std::optional<double> peek() const { return items.empty() ? std::optional<double>{} : items[0].sum().item<double>(); }

  FlatState flatten() const {
    std::vector<Tensor> doubled;
    for (const Tensor& item : items) doubled.push_back(item * 2);
    return {{"items", doubled}, {"limit", 300}, {"label", "queue"}, {"rate", 0.5F}, {"is_open", true}};
  }
};

/// It follows the real queue's shapes, as they are on the first run.
struct FakeQueue {
  std::vector<Tensor> items;

  explicit FakeQueue(const FlatState& state) : items{state.get<std::vector<Tensor>>("items")} {}
  void push(const Tensor& x) { items.push_back(x + 1); }
  Tensor pop() {
    Tensor first = items.at(0);
    items.erase(items.begin());
    return first;
  }
  Tensor top() const { return items.at(0); }
  int size() const { return static_cast<int>(items.size()); }
  Tensor joined() const { return cat(items); }
  static std::pair<Tensor, bool> repeat(int count, const Scalar& /*value*/) { return {zeros({count}), false}; }
  std::optional<double> peek() const { return items.empty() ? std::optional<double>{} : 0; }
};

struct BoundedFake : FakeQueue {
  using FakeQueue::FakeQueue;
  static Tensor joined() { return zeros({unknown_size(6)}); }
};

/// It lacks all but two methods, and gets one of those wrong.
struct PartialFake {
  Shape shape;
  static PartialFake from_real(const Queue& real) { return {real.items.at(0).shape()}; }
  Tensor top() const { return zeros(shape); }
  static void size() {}
};

/// Shows its state to a test.
struct CuriousFake {
  static inline std::function<void(const FlatState&)> look;
  explicit CuriousFake(const FlatState& state) { look(state); }
  static void push(const Tensor& /*x*/) {}
};

template <class Fake = FakeQueue>
FakeRegistry fakes_with() {
  return FakeRegistry{[](std::string_view) {}}.add<Queue, Fake>();
}

struct Queued {
  using Body = Tensor (*)(Opaque<Queue>&, const Tensor&);
  Body body;
  Opaque<Queue> queue{};
  WICK_MODULE(Queued, body, queue);
  Tensor forward(const Tensor& x) { return body(queue, x); }
};

Tensor delay(Opaque<Queue>& queue, const Tensor& x) {
  queue.push(x);
  return queue.pop();
}
Tensor count(Opaque<Queue>& queue, const Tensor& x) {
  queue.push(x);
  return x * queue.size();
}
Tensor gather_all(Opaque<Queue>& queue, const Tensor& x) {
  queue.push(x);
  return queue.joined() * 2;
}

Queue holding(const Tensor& x) { return {{x}}; }

/// Every way of running, a scripted module included.
template <class Check>
void in_all_ways(const Queued& net, Check check, const FakeRegistry& fakes = fakes_with()) {
  in_every_way(net, check, pair_spec, fakes);
  ScriptModule scripted = script(net, pair_spec, fakes);
  check(scripted);
}

TEST_CASE("K1: WICK_CLASS gives a class its name and its methods' schemas") {
  const NativeClass& description = native_class<Queue>();
  CHECK(std::string{description.name} == "test::Queue");
  REQUIRE(description.methods.size() == 7);
  CHECK(description.methods[0].schema == "push(Tensor input) -> None");
  CHECK(description.methods[5].schema == "repeat(int input, float input_1) -> (Tensor, bool)");
  CHECK_CONTAINS(text_of(concrete_type(Queued{delay})), "queue: Opaque test::Queue");
  CHECK(detail::is_qualified_name("_a1::B_2"));
  for (const char* name : {"", "Queue", "::Queue", "a::", "a::b::c", "a.b", "a:b", "a:::b", "1a::b", "a::b c"})
    CHECK_FALSE(detail::is_qualified_name(name));
}

TEST_CASE("K2: a registry registers, finds, replaces, removes and clears") {
  std::vector<std::string> warnings;
  FakeRegistry fakes{[&](std::string_view message) { warnings.emplace_back(message); }};
  CHECK(fakes.find("test::Queue") == nullptr);
  CHECK_ERROR("no fake is registered for test::Queue", fakes.get("test::Queue"));
  fakes.add<Queue, FakeQueue>();
  CHECK(fakes.find("test::Queue")->type_name == "FakeQueue");
  CHECK(warnings.empty());

  fakes.add<Queue, BoundedFake>();
  CHECK(fakes.size() == 1);
  CHECK(fakes.get("test::Queue").type_name == "BoundedFake");
  fakes.remove("test::Stack");
  CHECK(warnings == std::vector<std::string>{"test::Queue already has the fake FakeQueue, which BoundedFake replaces",
                                             "no fake is registered for test::Stack, so none is removed"});
  FakeRegistry copy = fakes;
  fakes.remove("test::Queue");
  CHECK_FALSE(fakes.contains("test::Queue"));
  CHECK(copy.contains("test::Queue"));
  copy.clear();
  CHECK(copy.size() == 0);
  CHECK(warnings.size() == 2);
}

TEST_CASE("K3: a fake is built from flattened state, whose tensors are only shapes") {
  const Queued net{[](Opaque<Queue>& queue, const Tensor& x) { return queue.push(x), x; }, holding(floats({1, 2, 3}))};
  const auto traced = [&](void (*look)(const FlatState&)) {
    CuriousFake::look = look;
    return trace(net, pair_spec, fakes_with<CuriousFake>());
  };
  const Graph graph = traced([](const FlatState& state) {
    CHECK(state.get<std::vector<Tensor>>("items").at(0).shape() == Shape{3});
    CHECK(state.get<int>("limit") == 300);
    CHECK(state.get<std::string>("label") == "queue");
    CHECK(state.get<double>("rate") == 0.5);
    CHECK(state.get<bool>("is_open"));
  });
  std::vector<NodeKind> kinds;
  for (const Node node : graph.nodes()) kinds.push_back(graph.kind(node));
  CHECK(kinds == std::vector{NodeKind::placeholder, NodeKind::call_method, NodeKind::output});

  CHECK_ERROR("symbolic", traced([](const FlatState& state) {
                static_cast<void>(state.get<std::vector<Tensor>>("items")[0].sum().item<float>());
              }));
  CHECK_ERROR("the fake of test::Queue: the state has no field 'size'; its fields are: items, limit,",
              traced([](const FlatState& state) { state.get<int>("size"); }));
  CHECK_ERROR("'limit' is an integer, not a Tensor",
              traced([](const FlatState& state) { state.get<Tensor>("limit"); }));
  CHECK_ERROR("'limit' is 300, which", traced([](const FlatState& state) { state.get<std::uint8_t>("limit"); }));
  CHECK_ERROR("two fields named 'a'", FlatState({{"a", 1}, {"a", 2}}));
}

TEST_CASE("K4: an object without a fake cannot be traced") {
  const char* message = "test::Queue has no fake to trace in its place: call fakes.add<Queue, Fake>()";
  CHECK_ERROR(message, trace(Queued{delay}, pair_spec));
  CHECK_ERROR(message, script(Queued{delay}, pair_spec, FakeRegistry{}));
  CHECK_ERROR("queue: push", compile(Queued{delay}, pair_spec));
}

TEST_CASE("K5: a fake from from_real may lack methods, which warn once and fail only if called") {
  std::vector<std::string> warnings;
  FakeRegistry fakes{[&](std::string_view message) { warnings.emplace_back(message); }};
  fakes.add<Queue, PartialFake>();
  const Queued net{[](Opaque<Queue>& queue, const Tensor& x) { return x * queue.top().sum(); },
                   holding(floats({1, 2, 3}))};
  in_all_ways(net, [](auto& run) { CHECK(run(floats({1, 2})) == Elements{{6, 12}}); }, fakes);
  CHECK_ERROR("PartialFake, the fake of test::Queue, has no method push(",
              trace(Queued{delay, net.queue}, pair_spec, fakes));
  const Queued sized{[](Opaque<Queue>& queue, const Tensor& x) { return x * queue.size(); }, net.queue};
  CHECK_ERROR("its result does not fit size() -> int", trace(sized, pair_spec, fakes));
  REQUIRE(warnings.size() == 5);
  CHECK_CONTAINS(warnings[0], "PartialFake, the fake of test::Queue, has no single public method push");
}

TEST_CASE("K6: tracing leaves the object alone, and calls are never dropped, merged or reordered") {
  std::string log;
  const auto body = [](Opaque<Queue>& queue, const Tensor& x) {
    queue.size();
    queue.size();
    queue.push(x);
    queue.push(x);
    queue.push(x * 3);
    queue.pop();
    const Tensor second = queue.pop();
    return queue.pop() - second;
  };
  const Queued net{body, Queue{.items = {}, .log = &log}};
  in_all_ways(net, [&](auto& run) {
    CHECK(log.empty());
    CHECK(run(floats({1, 2})) == Elements{{2, 4}});
    CHECK(std::exchange(log, {}) == "##+++---");
  });
  const Program program = compile(net, pair_spec, fakes_with());
  CHECK_FALSE(program.realtime());
  CHECK_CONTAINS(disassemble(program), "host queue.pop");
  const Queued direct{[](Opaque<Queue>& queue, const Tensor& x) { return x * queue->size(); }};
  CHECK_ERROR("cannot be reached while it is being traced", trace(direct, pair_spec, fakes_with()));
  const Queued copied{[](Opaque<Queue>& queue, const Tensor& x) { return x * Opaque<Queue>{queue}.size(); }};
  CHECK_ERROR("not in the tree being traced", trace(copied, pair_spec, fakes_with()));
}

TEST_CASE("K6: numbers are live, as results and as arguments") {
  in_all_ways(Queued{count}, [](auto& run) {
    for (const double calls : {1, 2, 3}) CHECK(run(floats({1, 2})) == Elements{{calls, 2 * calls}});
  });
  const auto body = [](Opaque<Queue>& queue, const Tensor& x) {
    queue.push(x);
    const auto [values, is_large] = queue.repeat(2, queue.size());
    return values * 10 + is_large + *queue.peek();
  };
  in_all_ways(Queued{body}, [](auto& run) {
    CHECK(run(floats({1, 2})) == Elements{{13, 13}});
    CHECK(run(floats({5, 5})) == Elements{{24, 24}});
  });
}

TEST_CASE("K6: a result that changes its size is dynamic, or else a clear error") {
  const Tensor x = floats({1, 2});
  const auto grows = [&](auto& run) {
    CHECK(run(x) == Elements{{2, 4}});
    CHECK(run(x + 2) == Elements{{2, 4, 6, 8}});
  };
  in_all_ways(Queued{gather_all}, grows, fakes_with<BoundedFake>());
  const auto fails_after = [&](int calls, const char* message, const Queued& net, const FakeRegistry& fakes) {
    ScriptModule scripted = script(net, pair_spec, fakes);
    Instance instance{lower(scripted)};
    for (int call = 0; call < calls; ++call) CHECK(instance.run(x) == Near{scripted(x)});
    CHECK_ERROR(message, instance.run(x));
    CHECK_ERROR(message, scripted(x));
  };
  fails_after(1, "the object gives f32[4] where its fake gave f32[2]", Queued{gather_all}, fakes_with());
  fails_after(3, "the object gives f32[8] where", Queued{gather_all}, fakes_with<BoundedFake>());
  const auto peeks = [](Opaque<Queue>& queue, const Tensor& y) {
    const bool has_any = queue.peek().has_value();
    return queue.push(y), y * has_any;
  };
  fails_after(1, "the presence of an optional", Queued{peeks}, fakes_with());
  CHECK_ERROR("only in a method of a fake", unknown_size(3));
}

/// It gives back what it was just given, where the object gives what it got a run earlier.
struct EchoFake : FakeQueue {
  explicit EchoFake(const FlatState& state) : FakeQueue{state} { items.clear(); }
};

TEST_CASE("K6: a result is not taken to have the dynamic size of an argument") {
  const auto body = [](Opaque<Queue>& queue, const Tensor& x) {
    const Tensor earlier = delay(queue, x);
    return earlier * earlier.size(0);
  };
  const auto check = [](auto& run) {
    CHECK(run(floats({1, 2, 3})) == Elements{{7}});
    CHECK(run(floats({4})) == Elements{{3, 6, 9}});
  };
  in_every_way(Queued{body, holding(floats({7}))}, check, spec<float, dim("n", 4)>, fakes_with<EchoFake>());
}

struct QueueImpostor {
  WICK_CLASS(QueueImpostor, "test::Queue");
  static QueueImpostor from_real(const QueueImpostor& real) { return real; }
};

TEST_CASE("K1: a fake is never given another class of the same name") {
  CHECK_ERROR("test::Queue names two classes",
              trace(Queued{delay}, pair_spec, FakeRegistry{}.add<QueueImpostor, QueueImpostor>()));
}

TEST_CASE("K6: an exception of the object is an error with its path") {
  const Queued net{[](Opaque<Queue>& queue, const Tensor& x) { return x + queue.pop(); }, holding(floats({1, 1}))};
  in_all_ways(net, [](auto& run) {
    CHECK(run(floats({1, 2})) == Elements{{2, 3}});
    const std::string error = error_of([&] { run(floats({1, 2})); });
    CHECK_CONTAINS(error, "the queue is empty");
    CHECK_CONTAINS(error, "queue: ");
  });
}

TEST_CASE("K6: calls in branches and loops are made as often as those run") {
  const auto branches = [](Opaque<Queue>& queue, const Tensor& x) {
    queue.push(x);
    const auto inner = [&] { return cond(x.sum() > 5, [&] { return queue.pop() * 2; }, [&] { return queue.pop(); }); };
    const Tensor popped = cond(x.sum() > 0, inner, [&] { return -queue.pop(); });
    return popped + queue.size();
  };
  in_all_ways(Queued{branches}, [](auto& run) {
    CHECK(run(floats({4, 5})) == Elements{{8, 10}});
    CHECK(run(floats({1, 2})) == Elements{{1, 2}});
    CHECK(run(floats({-1, -2})) == Elements{{1, 2}});
  });
  const auto loops = [](Opaque<Queue>& queue, const Tensor& x) {
    const auto step = [&](const Tensor& total, const Tensor& item) {
      queue.push(item);
      return std::pair{total + item, item};
    };
    scan(step, x.sum(), x.narrow(0, 0, 0));
    return while_loop([&](const Tensor&) { return queue.size() > 0; },
                      [&](const Tensor& total) { return total * 2 + queue.pop(); }, scan(step, x.sum(), x).first);
  };
  in_all_ways(Queued{loops}, [](auto& run) { CHECK(run(floats({1, 2})) == Elements{{28}, Shape{}}); });
}

TEST_CASE("K7: each instance has its own copy of the object, and copy_state brings it back") {
  const Tensor x = floats({1, 1});
  Queued net{count, holding(x)};
  const Program program = compile(net, pair_spec, fakes_with());
  Instance first{program};
  CHECK(first.run(x) == Elements{{2, 2}});
  Instance clone = first.clone();
  const Snapshot snapshot = first.snapshot();
  for (int turn = 0; turn < 2; ++turn) {
    CHECK(first.run(x) == Elements{{3, 3}});
    CHECK(first.restore(snapshot));
  }
  CHECK(first.run(x) == Elements{{3, 3}});

  CHECK(clone.run(x) == Elements{{3, 3}});
  CHECK(Instance{program}.run(x) == Elements{{2, 2}});
  CHECK(net.queue->size() == 1);

  copy_state(first, net);
  CHECK(net(x) == Elements{{4, 4}});
  CHECK(first.run(x) == Elements{{4, 4}});
  first.reset();
  reset(net);
  CHECK(first.run(x) == Elements{{2, 2}});
  CHECK(net(x) == Elements{{2, 2}});
  nn::ReLU other;
  CHECK_ERROR("queue: the instance has an Opaque test::Queue here", copy_state(first, other));

  ScriptModule scripted = script(net, pair_spec, fakes_with());
  Instance lowered{lower(scripted)};
  ScriptModule copy = scripted;
  CHECK(scripted(x) == Elements{{3, 3}});
  CHECK(copy(x) == Elements{{3, 3}});
  CHECK(lowered.run(x) == Elements{{3, 3}});
  CHECK(Instance{compile(scripted, pair_spec)}.run(x) == Elements{{4, 4}});
  reset(scripted);
  CHECK(scripted(x) == Elements{{2, 2}});
}

struct QueueStage {
  Tensor forward(const Tensor& x);
  WICK_INTERFACE(QueueStage, forward);
};

struct QueuePipeline {
  Interface<QueueStage> stage;
  Opaque<Queue> own{};
  WICK_MODULE(QueuePipeline, stage, own);
  Tensor forward(const Tensor& x) { return stage(x) + count(own, x); }
};

TEST_CASE("K6: fakes reach objects behind interfaces") {
  const Tensor x = floats({1, 1});
  QueuePipeline net{Queued{count}};
  const auto check = [&](auto& run) {
    for (const double total : {2, 4}) CHECK(run(x) == Elements{{total, total}});
  };
  in_every_way(net, check, pair_spec, fakes_with());
  Instance instance{compile(net, pair_spec, fakes_with())};
  instance.run(x);
  copy_state(instance, net);
  CHECK(net(x) == Elements{{4, 4}});
  swap_child<QueueStage>(instance, "stage", with_fakes(Queued{delay, holding(x * 10)}, fakes_with()));
  CHECK(instance.run(x) == Elements{{12, 12}});
}

struct QueueAbove {
  Queued inner{count};
  WICK_MODULE(QueueAbove, inner);
  Tensor forward(const Tensor& x) {
    inner(x);
    return inner(x) + inner(x);
  }
};

TEST_CASE("K6: a leaf module that calls a native object is an effect") {
  const wick::Tracer tracer{.is_leaf = [](const auto&, const auto&) { return true; }};
  const Graph graph = tracer.trace(with_fakes(QueueAbove{}, fakes_with()), pair_spec);
  CHECK(graph.count("call_module") == 3);
  for (const bool optimize : {false, true})
    CHECK(Instance{compile(QueueAbove{}, graph, CompileOptions{.optimize = optimize})}.run(floats({1, 2})) ==
          Elements{{5, 10}});
}

struct QueueSpy {
  Opaque<Queue> queue;
  WICK_MODULE(QueueSpy, queue, host(spy));
  Tensor forward(const Tensor& x) const { return x * call<"spy">(*this); }
  int spy() const { return queue->size(); }
};

TEST_CASE("a host method is refused a native object, since it would see another copy") {
  CHECK_ERROR("a host method cannot use a native object", Instance{compile(QueueSpy{}, pair_spec)}.run(floats({1, 2})));
}

}  // namespace
