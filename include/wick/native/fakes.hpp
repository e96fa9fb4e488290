// Fakes: the stand-ins that tell the tracer what types a native object's methods give.
#pragma once

#include <map>
#include <memory>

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

class AnyFake : public Shared {
 public:
  virtual Ref<AnyFake> copy() const = 0;
  /// Nothing if the method does not take those arguments.
  virtual std::optional<Leaves> invoke(std::string_view method, const Leaves& arguments) = 0;
};

struct RegisteredFake : FakeClass {
  const ClassDescription* real;
  Ref<AnyFake> (*make)(const NativeObject& real, Tracer& tracer);
};

template <class Fake, class Methods>
class FakeHolder final : public AnyFake {
 public:
  explicit FakeHolder(Fake fake) : fake_(std::move(fake)) {}

  Ref<AnyFake> copy() const override { return Ref<AnyFake>{new FakeHolder{fake_}}; }
  std::optional<Leaves> invoke(std::string_view method, const Leaves& arguments) override {
    return call_by_name(fake_, Methods{}, method, arguments);
  }

 private:
  Fake fake_;
};

/// While it lives, tensor code on this thread goes to `tracer`, or without one runs eagerly.
class TracerSwitch {
 public:
  explicit TracerSwitch(Handler* tracer) : outer_{std::exchange(context, {})} { context.tracer = tracer; }
  TracerSwitch(const TracerSwitch&) = delete;
  TracerSwitch& operator=(const TracerSwitch&) = delete;
  ~TracerSwitch() { context = outer_; }

 private:
  Context outer_;
};

/// The name of the method that a fake's own tracer is tracing. No C++ method has it.
inline constexpr char fake_trace_name[] = "<fake>";

/// A tensor of that type whose elements are unknown.
inline Tensor shape_only(Tracer& tracer, const Type& type) {
  return tracer.add_result(tracer.recorder.append({.kind = NodeKind::placeholder}), tracer.with_unknown_sizes(type));
}

inline FlatState shapes_only(Tracer& tracer, const FlatState& state) {
  FlatState reduced;
  for (FlatState::Field field : state.fields()) {
    const auto reduce = [&](Tensor& tensor) {
      if (tensor.defined()) tensor = shape_only(tracer, content_of(tensor).type);
    };
    if (auto* tensor = std::get_if<Tensor>(&field.value)) reduce(*tensor);
    if (auto* tensors = std::get_if<std::vector<Tensor>>(&field.value)) std::ranges::for_each(*tensors, reduce);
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
  using fn = mp::mp_bool<requires { signature_of(Method::template pointer<Fake>()); }>;
};

/// Reads the real object eagerly, so that nothing is recorded anywhere.
template <class C, class Fake, class Methods>
Ref<AnyFake> make_fake(const NativeObject& object, [[maybe_unused]] Tracer& tracer) {
  const C& real = static_cast<const NativeHolder<C>&>(object).object;
  const TracerSwitch eager{nullptr};
  if constexpr (MadeFromReal<Fake, C>) {
    return Ref<AnyFake>{new FakeHolder<Fake, Methods>{Fake::from_real(real)}};
  } else {
    const FlatState state = real.flatten();
    const TracerSwitch traced{&tracer};
    return Ref<AnyFake>{new FakeHolder<Fake, Methods>{Fake(shapes_only(tracer, state))}};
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
      detail::RegisteredFake fake{{detail::unqualified_name<Fake>(), {}},
                                  &detail::class_description<C>(),
                                  &detail::make_fake<C, Fake, Methods>};
      detail::mp::mp_for_each<Methods>([&]<class Method>(Method) { fake.methods.emplace_back(Method::name.view()); });
      insert(std::move(fake));
    }
    return *this;
  }

  std::size_t size() const { return fakes_.size(); }
  bool contains(std::string_view name) const { return fakes_.contains(name); }
  /// Null if there is none. It lasts until that fake is replaced or removed.
  const FakeClass* find(std::string_view name) const {
    const auto found = fakes_.find(name);
    return found == fakes_.end() ? nullptr : &found->second;
  }
  /// It is an error if there is none.
  const FakeClass& get(std::string_view name) const {
    if (const FakeClass* fake = find(name)) return *fake;
    detail::raise("no fake is registered for ", name);
  }

  /// It warns if there is none.
  void remove(std::string_view name) {
    if (const auto found = fakes_.find(name); found != fakes_.end()) fakes_.erase(found);
    else warnings_.warn("no fake is registered for ", name, ", so none is removed");
  }
  void clear() { fakes_.clear(); }

 private:
  void insert(detail::RegisteredFake fake) {
    const char* name = fake.real->name;
    if (const FakeClass* old = find(name))
      warnings_.warn(name, " already has the fake ", old->type_name, ", which ", fake.type_name, " replaces");
    for (const NativeClass::Method& method : fake.real->methods)
      if (detail::ranges::count(fake.methods, method.name) == 0)
        warnings_.warn(fake.type_name, ", the fake of ", name, ", has no single public method ", method.name,
                       ", so a call of that cannot be traced");
    fakes_.insert_or_assign(name, std::move(fake));
  }

  WarningSink warnings_;
  std::map<std::string, detail::RegisteredFake, std::less<>> fakes_;
};

/// In a fake: a size from 0 to `bound` that only the real object will know, as in `zeros({unknown_size(64), 2})`.
inline Size unknown_size(std::int64_t bound) {
  auto* tracer = static_cast<detail::Tracer*>(detail::context.tracer);
  if (!tracer || std::string_view{tracer->ir().frames[0].method} != detail::fake_trace_name)
    detail::raise_at({"unknown_size"}, "it can be called only in a method of a fake");
  return to_size(detail::shape_only(*tracer, {DType::i64}), bound);
}

}  // namespace wick
