// Saving programs that call interfaces and native objects.
#include <set>
#include <unordered_set>

#include <wick/bytecode/decode.hpp>
#include <wick/runtime/linked.hpp>

#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto single = spec<float, 1>;

Program through_file(const Program& program, const std::vector<detail::ObjectLoader>& objects = {}) {
  const TemporaryFolder folder;
  program.save(folder.path() / "model.wick");
  return detail::value_or_raise(Program::load(folder.path() / "model.wick", {.objects = objects}));
}

struct Stepper {
  Tensor forward(const Tensor&) const;
  Tensor in_branch(const Tensor&) const;
  Tensor in_loop(const Tensor&) const;
  Tensor uncalled(const Tensor&) const;
  WICK_INTERFACE(Stepper, forward, in_branch, in_loop, uncalled);
};

struct StepsBy {
  double step = 1;
  WICK_MODULE(StepsBy, step);
  Tensor forward(const Tensor& x) const { return x + step; }
  Tensor in_branch(const Tensor& x) const { return x * (2 * step); }
  Tensor in_loop(const Tensor& x) const { return x + 10 * step; }
  Tensor uncalled(const Tensor& x) const { return x - step; }
};

struct Delegates {
  Interface<Stepper> inner;
  WICK_MODULE(Delegates, inner);
  Tensor forward(const Tensor& x) const { return inner.in_loop(x); }
  Tensor in_branch(const Tensor& x) const { return inner(x); }
  Tensor in_loop(const Tensor& x) const { return inner(x); }
  Tensor uncalled(const Tensor& x) const { return inner.uncalled(x); }
};

struct TwoReceivers {
  Interface<Stepper> a;
  Interface<Stepper> b;
  WICK_MODULE(TwoReceivers, a, b);
  Tensor forward(const Tensor& x) const {
    const auto looped = [&] {
      return while_loop([](const Tensor& y) { return y.sum() < 0.0; }, [&](const Tensor& y) { return a.in_loop(y); },
                        x);
    };
    return b(a(cond(x.sum() > 0.0, [&] { return a.in_branch(x); }, looped)));
  }
};

std::multiset<std::string> functions_of(const Program& program) {
  const detail::bytecode::Image& image = detail::image_of(program);
  std::multiset<std::string> names;
  for (const detail::bytecode::Function& function : image.functions)
    names.insert(path_of(image, function.member) + ':' + std::string{detail::called_method(image.text(function.name))});
  return names;
}

TEST_CASE("B4: an interface call pulls in the methods that it may reach, and dispatches on its receiver") {
  const TwoReceivers net{StepsBy{1}, Delegates{StepsBy{100}}};
  const auto check = [](auto& run) {
    CHECK(run(floats({3})) == Elements{{1007}});
    CHECK(run(floats({-25})) == Elements{{1006}});
  };
  in_every_way(net, check, single);
  for (const bool optimize : {false, true}) {
    const Program loaded = through_file(compile(net, single, CompileOptions{.optimize = optimize}));
    CHECK(functions_of(loaded) == std::multiset<std::string>{":forward", "a:forward", "a:in_branch", "a:in_loop",
                                                             "b:forward", "b.inner:in_loop"});
    Instance model{loaded};
    const auto run = [&](const Tensor& x) { return model.run(x); };
    check(run);
    swap_child(model, "a", Interface<Stepper>{StepsBy{2}});
    CHECK(run(floats({3})) == Elements{{1014}});
    CHECK(run(floats({-25})) == Elements{{1017}});
  }
}

TEST_CASE("B4: with interface calls off, export fails and says why") {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "model.wick";
  const Program program = compile(TwoReceivers{StepsBy{1}, StepsBy{2}}, single);
  const std::string message = error_of([&] { program.save(file, {.interface_calls = false}); });
  CHECK_CONTAINS(message, "a.in_branch");
  CHECK_CONTAINS(message, "interface_calls");
  CHECK_FALSE(std::filesystem::exists(file));
  CHECK(compile(StepsBy{}, single).try_save(file, {.interface_calls = false}));
}

/// Nothing can be saved of it.
struct Socket {
  int descriptor = 0;
};

/// Its fields are reflected too, and searching them would fail.
struct Tally {
  WICK_CLASS(Tally, "test::Tally", add);
  BOOST_HANA_DEFINE_STRUCT(Tally, (double, total), (double, bonus), (Socket, socket));

  double add(const Tensor& x) { return (total += x.item<double>()) + bonus; }
  double get_state() const { return total; }
  void set_state(double saved) {
    if (saved < 0) throw std::invalid_argument{"a tally is never negative"};
    total = saved;
    bonus = 1000;
  }
};

/// With only one of the two methods, its fields are searched.
struct Ledger {
  WICK_CLASS(Ledger, "test::Ledger", add);
  BOOST_HANA_DEFINE_STRUCT(Ledger, (std::vector<Tally>, tallies), (Tensor, offset));

  double add(const Tensor& x) { return tallies.back().add(x + offset); }
  static int get_state() { throw std::logic_error{"this is never called"}; }
};

struct Mute {
  WICK_CLASS(Mute, "test::Mute", add);
  static double add(const Tensor& /*x*/) { return 0; }
  void set_state(int /*state*/) {}
};

struct FakeAdder {
  template <class Real>
  static FakeAdder from_real(const Real& /*real*/) {
    return {};
  }
  static double add(const Tensor& /*x*/) { return 0; }
};

template <class C>
struct Adds {
  Opaque<C> adder;
  WICK_MODULE(Adds, adder);
  Tensor forward(const Tensor& x) { return x * 0 + adder.add(x); }
};

template <class C>
Program adding(const C& object, bool optimize = true) {
  FakeRegistry fakes;
  fakes.add<C, FakeAdder>();
  return compile(Adds<C>{object}, single, fakes, CompileOptions{.optimize = optimize});
}

TEST_CASE("B5: an object with get_state and set_state is saved through them, and its fields are not searched") {
  for (const bool optimize : {false, true}) {
    const Program program = adding(Tally{5, 0, {}}, optimize);
    CHECK(Instance{through_file(program, {class_loader<Tally>()})}.run(floats({1})) == Elements{{1006}});
    CHECK(Instance{program}.run(floats({1})) == Elements{{6}});
  }
  CHECK_ERROR("a tally is never negative", through_file(adding(Tally{-1, 0, {}}), {class_loader<Tally>()}));
}

TEST_CASE("B5: otherwise the search goes on into the fields, and refuses by name what has neither") {
  const Program program = adding(Ledger{{{1, 0, {}}, {20, 0, {}}}, floats({300})});
  CHECK(Instance{through_file(program, {class_loader<Ledger>()})}.run(floats({4})) == Elements{{1324}});

  const std::string message = error_of([] { through_file(adding(Mute{})); });
  CHECK_CONTAINS(message, "adder");
  CHECK_CONTAINS(message, "test::Mute");
  CHECK_CONTAINS(message, "has no state to save: give it both get_state and set_state");
}

/// The loader never sees this struct, so there is no object for the two methods to restore.
struct Stateful {
  Parameter scale{1};
  Opaque<Tally> tally;
  WICK_MODULE(Stateful, scale, tally);
  Tensor forward(const Tensor& x) { return scale * tally.add(x); }
  static int get_state() { throw std::logic_error{"this is never called"}; }
  void set_state(int /*state*/) {}
};

TEST_CASE("B5: a compiled module is saved as its members, among which the search finds native objects") {
  Stateful net{.tally = Tally{5, 0, {}}};
  net.scale = floats({2});
  FakeRegistry fakes;
  fakes.add<Tally, FakeAdder>();
  CHECK(Instance{through_file(compile(net, single, fakes), {class_loader<Tally>()})}.run(floats({1})) ==
        Elements{{2012}});
}

TEST_CASE("K7: a native object loads when the loader is given its class, and each instance has a copy") {
  const Program program = adding(Tally{5, 0, {}});
  Instance{program}.run(floats({50}));
  CHECK_ERROR("test::Tally", through_file(program));
  CHECK_ERROR("test::Tally", through_file(program, {class_loader<Ledger>()}));

  const Program loaded =
      through_file(through_file(program, {class_loader<Tally>()}), {class_loader<Ledger>(), class_loader<Tally>()});
  CHECK_FALSE(loaded.realtime());
  Instance a{loaded};
  Instance b{loaded};
  CHECK(a.run(floats({1})) == Elements{{1006}});
  CHECK(a.run(floats({1})) == Elements{{1007}});
  CHECK(b.run(floats({1})) == Elements{{1006}});
  Adds<Tally> net;
  copy_state(a, net);
  CHECK(net.adder->total == 7);
  copy_state(Instance{through_file(program, {class_loader(Tally{0, 0, {9}})})}, net);
  CHECK(net.adder->socket.descriptor == 9);
  a.reset();
  CHECK(a.run(floats({1})) == Elements{{1006}});
}

template <class T>
std::vector<unsigned char> state_of(const T& object) {
  detail::StateWriter writer;
  writer.write(object);
  return {writer.bytes.begin(), writer.bytes.end()};
}

template <class T>
T restored(std::span<const unsigned char> bytes, T object = {}) {
  detail::StateReader{bytes}.read_all(object);
  return object;
}

struct Flattened {
  FlatState state;
  FlatState get_state() const { return state; }
  void set_state(const FlatState& saved) { state = saved; }
};

struct Mismatched {
  static std::string get_state() { return {}; }
  void set_state(int /*state*/) {}
};

struct Ring : std::vector<int> {
  int head = 0;
};

struct Plugged {
  BOOST_HANA_DEFINE_STRUCT(Plugged, (std::vector<Socket>, sockets));
};

struct Branching {
  BOOST_HANA_DEFINE_STRUCT(Branching, (std::vector<Branching>, children));
};

using PlainState = std::tuple<bool, std::int8_t, std::uint64_t, DType, double, std::string, std::optional<int>,
                              std::array<int, 2>, std::map<std::string, std::vector<bool>>>;
using RichState = std::tuple<PlainState, Flattened, Tensor, Tensor>;

RichState rich_state() {
  return {{true, -3, ~0ULL, DType::u8, 0.1, "text", 7, {1, 2}, {{"a", {true, false}}, {"b", {}}}},
          {{{"rate", 0.5}, {"frames", std::vector{floats({1, 2}), zeros({0, 3})}}}},
          floats({1, -1}) > 0,
          {}};
}

TEST_CASE("B5: a state is numbers, text and tensors in any nesting, and may hold modules") {
  const auto [plain, flattened, mask, undefined] = restored<RichState>(state_of(rich_state()));
  CHECK((plain == std::get<0>(rich_state())));
  CHECK(flattened.state.get<double>("rate") == 0.5);
  CHECK(flattened.state.get<std::vector<Tensor>>("frames")[0] == Elements{{1, 2}});
  CHECK(flattened.state.get<std::vector<Tensor>>("frames")[1].shape() == Shape{0, 3});
  CHECK(std::ranges::equal(mask.span<bool>(), std::array{true, false}));
  CHECK_FALSE(undefined.defined());

  CHECK((state_of(std::unordered_set{1, 2, 3}) == state_of(std::unordered_set{3, 2, 1})));
  CHECK((restored<std::unordered_set<int>>(state_of(std::unordered_set{1, 2})) == std::unordered_set{1, 2}));

  nn::Linear layer{2, 1};
  CHECK_ERROR("weight: this parameter or buffer is not loaded", state_of(layer));
  initialize(layer, 0);
  CHECK(allclose(restored(state_of(layer), nn::Linear{2, 1})(ones({2})), layer(ones({2})), 0, 0));
}

TEST_CASE("B5: a state that cannot be saved, or that the class no longer fits, is an error with its path") {
  CHECK_ERROR("sockets.0: ", state_of(Plugged{{{}}}));
  CHECK_ERROR("Ring has no state to save", state_of(Ring{}));
  CHECK_ERROR("does not take what its get_state gives", state_of(Mismatched{}));
  CHECK_ERROR("get_state(): the file has an integer where the class has a real", restored<Tally>(state_of(1)));
  CHECK_ERROR("the file has the field 'children' where the class has 'sockets'",
              restored<Plugged>(state_of(Branching{})));
  CHECK_ERROR("the file has 1 fields where the class has 2", restored<Ledger>(state_of(Branching{})));
  CHECK_ERROR("cannot hold 300", restored<std::uint8_t>(state_of(300)));
  Branching deep;
  for (int level = 0; level < 40; ++level) deep = Branching{std::vector<Branching>(1, deep)};
  CHECK_ERROR("nested more than 64 deep", state_of(deep));
}

TEST_CASE("B5: a char loads whether the CPU that saved it gave it a sign or not") {
  CHECK(restored<char>(state_of(std::uint8_t{200})) == '\xc8');
  CHECK(restored<char>(state_of(std::int8_t{-56})) == '\xc8');
  CHECK_ERROR("cannot hold 256", restored<char>(state_of(256)));
  CHECK_ERROR("cannot hold -129", restored<char>(state_of(-129)));
}

TEST_CASE("B5: a state that is cut is an error, and one with a changed byte is an error or another state") {
  const std::vector<unsigned char> bytes = state_of(rich_state());
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    CHECK_ERROR("cut short", restored<RichState>(std::span{bytes}.first(index)));
    std::vector<unsigned char> changed = bytes;
    changed[index] ^= 0x81;
    std::optional<RichState> state;
    try {
      state = restored<RichState>(changed);
    } catch (const Error&) {
      continue;
    }
    CHECK(state_of(*state) != bytes);
  }
}

}  // namespace
