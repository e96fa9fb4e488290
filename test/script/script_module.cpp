#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto two = spec<float, 2>;

/// y = gain * weight * x + offset, and it counts its calls.
struct Scale {
  double offset = 0;
  std::string label = "scale";
  Parameter weight{two, 2.0};
  Attribute<float> gain{1.F};
  State calls{};
  WICK_MODULE(Scale, offset, label, weight, gain, calls, method(forward, x), property(percent, set_percent),
              property(total), property(shift, set_shift));

  Tensor forward(const Tensor& x) {
    calls += 1;
    return x * (weight * 1.0) * gain + offset;
  }
  Scalar percent() const { return Scalar{gain} * 100; }
  void set_percent(const Scalar& value) { gain = value / 100; }
  Tensor total() const { return weight.sum(); }
  double shift() const { return offset; }
  void set_shift(double value) { offset = value; }
};

struct Stack {
  std::vector<Scale> blocks{Scale{1.0}, Scale{2.0}};
  nn::ModuleDict<Parameter> biases{{"z", Parameter{two, 10.0}}, {"a", Parameter{two, 20.0}}};
  nn::Sequential<nn::ReLU, nn::Identity> tail{};
  Attribute<int> steps{0};
  WICK_MODULE(Stack, blocks, biases, tail, steps, method(forward, x), method(count));

  Tensor forward(Tensor x) {
    for (Scale& block : blocks) x = block(x);
    ++steps;
    return tail(x + biases["z"]);
  }
  Scalar count() const { return steps; }
};

ScriptModule scripted_stack() { return script(Stack{}, method<"forward">(two), method<"count">()); }
Tensor input() { return floats({1, 2}); }

TEST_CASE("S2: a scripted module's constants can be read, and not set") {
  ScriptModule module = scripted_stack();
  CHECK(module.get<double>("blocks.1.offset") == 2.0);
  CHECK(module.get<std::string>("blocks.0.label") == "scale");
  CHECK_ERROR("blocks.1.offset: a constant is part of the compiled code", module.set("blocks.1.offset", 5.0));
  CHECK_ERROR("blocks.0.label: a constant", module.set("blocks.0.label", "other"));
  CHECK_ERROR("offset: shift.set changes this constant", module.set("blocks.1.shift", 5.0));
  CHECK(module(input()) == Elements{{18, 22}});
}

TEST_CASE("S7: script converts children, outlives the original, and offers everything by name") {
  ScriptModule module = scripted_stack();
  CHECK(module.type() == concrete_type(Stack{}));
  CHECK(module["blocks"][1].type() == concrete_type(Scale{2.0}));
  CHECK(module.names() == std::vector<std::string>{"blocks", "biases", "tail", "steps"});
  CHECK(module.method_names() == std::vector<std::string>{"forward", "count"});
  CHECK(module.graph("count").count("get_attr") == 1);
  CHECK(module(input()) == Elements{{18, 22}});
  CHECK(module.run<int>("count") == 1);
  CHECK(module["blocks.1"](input()) == Elements{{4, 6}});
  CHECK(module["tail"](-input()) == Elements{{0, 0}});
  CHECK(module.get("blocks.1.calls") == Elements{{2}, Shape{}});
  CHECK(Instance{compile(module["blocks.0"], two)}.run(input()) == Elements{{3, 5}});

  ScriptModule copy = module;
  module.set("blocks.0.weight", floats({0, 1}));
  CHECK(module(input()) == Elements{{14, 18}});
  CHECK(Instance{lower(module)}.run(input()) == Elements{{14, 18}});
  CHECK(copy(input()) == Elements{{18, 22}});
  CHECK(named_parameters(module)[1].first == "blocks.1.weight");
  reset(module);
  CHECK(module.get("blocks.1.calls") == Elements{{0}, Shape{}});
}

TEST_CASE("S7: a wrong name lists the right ones, and a wrong type is refused") {
  ScriptModule module = scripted_stack();
  CHECK_ERROR("no member 'blok'; the module has: blocks, biases, tail, steps", module["blok"]);
  CHECK_ERROR("blocks.0 has: offset, label, weight, gain, calls, percent, total, shift", module.get("blocks.0.wieght"));
  CHECK_ERROR("forward, count", module.run("cont"));
  CHECK_ERROR("forward, count", module.graph("cont"));
  CHECK_ERROR("cannot be read as a real", module.get<double>("blocks.0.weight"));
  CHECK_ERROR("cannot be read as an integer", module.get<int>("blocks.0.gain"));
  CHECK_ERROR("cannot be read as text", module.get<std::string>("steps"));
  CHECK_ERROR("Parameter f32[2] cannot hold this f32[3]", module.set("blocks.0.weight", zeros({3})));
  CHECK_ERROR("takes a Tensor", module.set("blocks.0.weight", 1.0));
  CHECK_ERROR("takes a number", module.set("steps", zeros({})));
  CHECK_ERROR("cannot hold", module.set("steps", 0.5));
  CHECK_ERROR("cannot hold", module.set("steps", std::int64_t{1} << 40));
  CHECK_ERROR("cannot be set", module.set("blocks", 1));
  CHECK_ERROR("expected f32[2], but got f32[3]", module(zeros({3})));
  CHECK(module(input()) == Elements{{18, 22}});
}

struct Counted {
  int* traces = nullptr;
  Parameter weight{two, 3.0};
  WICK_MODULE(Counted, ignore(traces), weight);

  Tensor forward(const Tensor& rows) const {
    ++*traces;
    const auto step = [&](const Tensor& sum, const Tensor& row) { return std::pair{sum + row * weight, sum}; };
    const Tensor sums = scan(step, zeros({2}), rows).second.reshape({rows.size(0) * 2});
    return cond(sums.sum() > 0, [&] { return sums + 1; }, [&] { return sums; });
  }
};

struct Outer {
  ScriptModule inner;
  WICK_MODULE(Outer, inner);
  Tensor forward(const Tensor& rows) const { return inner(rows * 2); }
};

TEST_CASE("S7: a child that is already scripted is reused, and not traced again") {
  int traces = 0;
  const Outer outer{script(Counted{&traces}, spec<float, dim("n", 4), 2>)};
  const auto check = [](auto& run) {
    CHECK(run(ones({2, 2})) == Elements{{1, 1, 7, 7}});
    CHECK(run(ones({1, 2})) == Elements{{0, 0}});
  };
  in_every_way(outer, check, spec<float, dim("rows", 3), 2>);
  CHECK(script(outer, spec<float, 1, 2>)["inner"].graph() == outer.inner.graph());
  CHECK(named_parameters(outer)[0].first == "inner.weight");
  CHECK_ERROR("expected f32[<=4, 2], but got f32[<=5, 2]", trace(outer, spec<float, dim("rows", 5), 2>));
  CHECK(traces == 1);
}

TEST_CASE("S8: setting an attribute changes the next result, and forward may assign one") {
  ScriptModule module = scripted_stack();
  const Program program = lower(module);
  Instance model{program};
  module.set("blocks.1.gain", 2);
  CHECK(model.set(*program.slot("blocks.1.gain"), 2.0));
  CHECK(module(input()) == Elements{{24, 32}});
  CHECK(model.run(input()) == Elements{{24, 32}});
  CHECK(Instance{program}.run(input()) == Elements{{18, 22}});
  CHECK(Instance{lower(module)}.run(input()) == Elements{{24, 32}});
  CHECK(module.get<int>("steps") == 1);
  CHECK(model.get(*program.slot("steps")).span<int>()[0] == 1);
}

TEST_CASE("S13: properties work on a scripted module, its children and an instance") {
  ScriptModule module = script(Scale{}, two);
  Instance model{lower(module)};
  CHECK(module.get<double>("percent") == 100);
  module.set("percent", 50);
  model.run<void>("percent.set", 50);
  CHECK(module(input()) == Elements{{1, 2}});
  CHECK(model.run(input()) == Elements{{1, 2}});
  CHECK(model.run<double>("percent.get") == 50);
  CHECK(module.get("total") == Elements{{4}, Shape{}});
  CHECK(model.run("total.get") == Elements{{4}, Shape{}});
  CHECK_ERROR("total: this property has no setter", module.set("total", zeros({})));
  CHECK_ERROR("no method 'total.set'", model.run<void>("total.set", zeros({})));

  ScriptModule stack = scripted_stack();
  stack.set("blocks.1.percent", 200.0);
  CHECK(stack.get<double>("blocks.1.shift") == 2.0);
  CHECK(stack(input()) == Elements{{24, 32}});
}

TEST_CASE("a float argument that is fixed takes the nearest double too") {
  Instance model{compile([](const Tensor& x, float factor) { return x * factor; }, two, 0.1)};
  CHECK(model.run(input(), 0.1) == Elements{{0.1, 0.2}});
  CHECK_ERROR("argument", model.run(input(), 0.2));
}

struct Hidden : Scale {
  WICK_MODULE(Hidden, base(Scale), ignore(percent));
};

TEST_CASE("S3: an ignored property is in neither the scripted module nor the program") {
  const ScriptModule module = script(Hidden{}, two);
  CHECK(module.contains("total"));
  CHECK_FALSE(module.contains("percent"));
  CHECK(lower(module).method("total.get"));
  CHECK_FALSE(lower(module).method("percent.get"));
}

TEST_CASE("S14: scripted lists, dictionaries and sequences keep their order, size, membership and negative indices") {
  const ScriptModule module = script(Stack{});
  CHECK(module["blocks"].size() == 2);
  CHECK(module["blocks"][-1].get<double>("offset") == 2.0);
  CHECK(module["tail"][-2].type() == concrete_type(nn::ReLU{}));
  CHECK_ERROR("index -3 is out of range for 2 entries", module["blocks"][-3]);
  std::string keys;
  for (const ScriptModule& entry : module["biases"]) keys += entry.name();
  CHECK(keys == "za");
  CHECK(module["biases"].contains("a"));
  CHECK_FALSE(module["biases"].contains("b"));
  CHECK(module["biases"].get("a") == Elements{{20, 20}});
}

struct Shared {
  double hidden = 1;
  Parameter weight{two, 1.0};
  WICK_MODULE(Shared, ignore(hidden), weight);
  Tensor forward(const Tensor& x) const {
    return cond(weight.sum() > 0, [&] { return x * (weight * 2) * hidden; }, [&] { return x; });
  }
};

TEST_CASE("S5: a type store lowers a method once for a concrete type and signature, if the graphs are equal too") {
  TypeStore store;
  const auto run = [&](double hidden, double weight, const Tensor& x, bool share = true) {
    return Instance{compile(Shared{hidden, {two, weight}}, x, CompileOptions{.store = &store, .share_code = share})}
        .run(x);
  };
  CHECK(run(1, 1, input()) == Elements{{2, 4}});
  CHECK(run(1, 5, input()) == Elements{{10, 20}});
  CHECK(store.lowerings() == 1);
  CHECK(run(1, 5, ones({1, 2})) == Elements{{10, 10}, {1, 2}});
  CHECK(store.lowerings() == 2);
  CHECK(run(3, 1, input()) == Elements{{6, 12}});
  CHECK(store.lowerings() == 3);
  // These weights take the branch that was folded away.
  CHECK(run(1, -1, input()) == Elements{{1, 2}});
  CHECK(store.lowerings() == 4);
  CHECK(run(1, 2, input(), false) == Elements{{4, 8}});
  CHECK(store.lowerings() == 5);
  CHECK(compile(Stack{}, two, CompileOptions{.store = &store}).methods().size() == 1);
  CHECK(store.lowerings() == 6);
}

struct Tied {
  Parameter a{two, 1.0};
  Parameter b{two, 2.0};
  WICK_MODULE(Tied, a, b);
  Tensor forward(const Tensor& x) const { return x * (a * 10) + b * 10; }
};

TEST_CASE("S5: code that relies on two weights being one is not shared") {
  TypeStore store;
  Tied tied;
  tied.b = tied.a;
  const CompileOptions options{.store = &store};
  CHECK(Instance{compile(tied, two, options)}.run(input()) == Elements{{20, 30}});
  CHECK(Instance{compile(Tied{}, two, options)}.run(input()) == Elements{{30, 40}});
  CHECK(Instance{compile(tied, two, options)}.run(input()) == Elements{{20, 30}});
}

struct Tuned {
  bool is_fast = false;
  WICK_MODULE(Tuned, is_fast);
  Tensor forward(const Tensor& x) const { return x * (is_fast ? 2 : x.sum().item<int>()); }
  Tuned prepare_for_script() const { return {true}; }
};

struct Untraceable {
  WICK_MODULE(Untraceable);
  Tensor forward(const Tensor& x) const { return x * x.sum().item<float>(); }
  nn::Sequential<Tuned, Scale> prepare_for_script() const { return {{}, {1.0}}; }
};

TEST_CASE("S18: prepare_for_script supplies what is compiled, for the root and for children") {
  CHECK(Instance{compile(Tuned{}, two)}.run(input()) == Elements{{2, 4}});
  CHECK(Instance{compile(Untraceable{}, two)}.run(input()) == Elements{{5, 9}});
  CHECK(script(Untraceable{}, two).get<bool>("0.is_fast"));
  CHECK(Untraceable{}(input()) == Elements{{3, 6}});
}

TEST_CASE("S7: a scripted module that has run may be copied, moved and assigned") {
  ScriptModule first = script(Scale{}, two);
  CHECK(first(input()) == Elements{{2, 4}});
  ScriptModule copy = first;
  copy.set("gain", 2);
  CHECK(copy(input()) == Elements{{4, 8}});
  CHECK(first(input()) == Elements{{2, 4}});
  first = script(Scale{1.0}, two);
  CHECK(first(input()) == Elements{{3, 5}});
  first = copy;
  ScriptModule moved = std::move(first);
  CHECK(moved(input()) == Elements{{4, 8}});
  CHECK(moved.get("calls") == Elements{{3}, Shape{}});
  CHECK(copy.get("calls") == Elements{{2}, Shape{}});
}

TEST_CASE("D11: a scripted module can be frozen and thawed") {
  Stack original;
  freeze(original);
  ScriptModule module = script(original, two);
  unfreeze(module);
  CHECK(module.type() == concrete_type(Stack{}));
  CHECK(grad(module, [&] { return module(input()).sum(); }).size() == 4);
  CHECK(module["blocks.1"](input()) == Elements{{4, 6}});

  ScriptModule thawed = script(Stack{}, two);
  freeze(thawed);
  CHECK(thawed.type() == concrete_type(original));
}

}  // namespace
