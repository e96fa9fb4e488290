// Fakes: the stand-ins that tell the tracer what types a native object's methods give.
#pragma once

#include <wick/core/warnings.hpp>
#include <wick/native/flat_state.hpp>
#include <wick/native/native_class.hpp>

namespace wick {

/// What a `FakeRegistry` says of a fake.
struct FakeClass {
  std::string_view type_name;        ///< In C++.
  std::vector<std::string> methods;  ///< Those of the real class that it has.
};

namespace detail {

/// It never changes, so registries and objects share it.
struct RegisteredFake final : Shared, FakeClass {
  const ClassDescription* real = nullptr;
  Ref<AnyModule> (*make)(const NativeObject& real, GraphTracer& tracer) = nullptr;
};

/// `state` with tensors whose elements are unknown.
template <class State>
State shapes_only(GraphTracer& tracer, const State& state) {
  const auto reduce = [&]<class Leaf>(Leaf& leaf) {
    if constexpr (TensorLike<Leaf>) {
      if (leaf.defined()) leaf = tracer.input_like(content_of(leaf).type);
    }
  };
  State reduced;
  for (auto field : state.fields()) {
    std::visit([&](auto& value) { for_each_leaf(value, reduce); }, field.value);
    reduced.add(field);
  }
  return reduced;
}

template <class Fake, class C>
concept MadeFromReal = requires(const C& real) {
  { Fake::from_real(real) } -> std::same_as<Fake>;
};
template <class Fake, class C>
concept MadeFromState = requires(const C& real, const FlatState& state) {
  { real.flatten() } -> std::convertible_to<FlatState>;
  Fake{state};
  Fake(state);
};

template <class Fake>
struct IsOfferedBy {
  template <class Method>
  using fn = mp::mp_bool<requires { deduce_signature(Method::template pointer<Fake>()); }>;
};

/// Reads the real object eagerly, so that nothing is recorded anywhere.
template <class C, class Fake, class Methods>
Ref<AnyModule> make_fake(const NativeObject& object, [[maybe_unused]] GraphTracer& tracer) {
  const C& real = static_cast<const NativeHolder<C>&>(object).object;
  const TracerSwitch eager{nullptr};
  if constexpr (MadeFromReal<Fake, C>) {
    return hold(Fake::from_real(real), native_methods<Fake>(Methods{}));
  } else {
    const FlatState& state = real.flatten();
    const TracerSwitch traced{&tracer};
    return hold(Fake(shapes_only(tracer, state)), native_methods<Fake>(Methods{}));
  }
}

}  // namespace detail

/// The fake of each native class, by the class's name. Give it to `trace`, `script` or `compile`, after the specs.
class FakeRegistry {
 public:
  FakeRegistry() = default;
  explicit FakeRegistry(WarningSink warnings) : warnings_{std::move(warnings)} {}

  /// A fake is copyable. It has `static Fake from_real(const C&)`, or else a constructor from the `FlatState` that
  /// `C::flatten() const` gives. It warns of each method that the fake lacks, and if it replaces another fake.
  template <detail::Native C, std::copy_constructible Fake>
  FakeRegistry& add() {
    constexpr bool can_be_made = detail::MadeFromReal<Fake, C> || detail::MadeFromState<Fake, C>;
    static_assert(can_be_made,
                  "a fake needs 'static Fake from_real(const Real&)', or a constructor from the wick::FlatState that "
                  "the real class's 'flatten() const' gives");
    if constexpr (can_be_made) {
      using Methods = detail::mp::mp_filter_q<detail::IsOfferedBy<Fake>, typename C::wick_methods>;
      const detail::Ref<detail::RegisteredFake> fake{new detail::RegisteredFake};
      fake->type_name = detail::unqualified_name<Fake>();
      detail::mp::mp_for_each<Methods>([&]<class Method>(Method) { fake->methods.emplace_back(Method::name.view()); });
      fake->real = &detail::class_description<C>();
      fake->make = &detail::make_fake<C, Fake, Methods>;
      insert(fake);
    }
    return *this;
  }

  std::size_t size() const { return fakes_.size(); }
  bool contains(std::string_view name) const { return find(name) != nullptr; }
  /// Null if there is none. It lasts until that fake is replaced or removed.
  const FakeClass* find(std::string_view name) const { return entry_of(*this, name); }
  /// It is an error if there is none.
  const FakeClass& get(std::string_view name) const {
    if (const FakeClass* fake = find(name)) return *fake;
    detail::raise("no fake is registered for ", name);
  }

  /// It warns if there is none.
  WICK_LAZY_DECL void remove(std::string_view name);
  void clear() { fakes_.clear(); }

 private:
  friend detail::RegisteredFake* entry_of(const FakeRegistry& registry, std::string_view name) {
    for (const auto& fake : registry.fakes_)
      if (fake->real->name == name) return fake.get();
    return nullptr;
  }

  WICK_LAZY_DECL void insert(const detail::Ref<detail::RegisteredFake>& fake);

  WarningSink warnings_;
  detail::List<detail::Ref<detail::RegisteredFake>> fakes_;
};

/// In a fake: a size from 0 to `bound` that only the real object will know, as in `zeros({unknown_size(64), 2})`.
WICK_DECL Size unknown_size(std::int64_t bound);

}  // namespace wick
