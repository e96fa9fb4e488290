// A type-erased copy of a C++ module, or of a native class's fake, with a chosen set of its methods callable by name.
#pragma once

#include <wick/core/scoped.hpp>
#include <wick/module/call.hpp>
#include <wick/module/initialize.hpp>
#include <wick/module/schema.hpp>
#include <wick/module/utilities.hpp>

namespace wick::detail {

class AnyModule : public Shared, public ErasedMember {
 public:
  virtual Ref<AnyModule> clone() const = 0;
  virtual Span<const char* const> method_names() const = 0;
  /// Nothing if no method has that name and takes those arguments.
  virtual std::optional<Leaves> call(std::string_view method, const Leaves& arguments) = 0;
};

/// Calls `function` on arguments of the given types, if the leaves make them.
template <class... Parameters, class Function>
std::optional<Leaves> call_on_leaves(mp::mp_list<Parameters...>, const Leaves& given, Function function) {
  LeafReader reader{given};
  hana::basic_tuple<Parameters...> arguments{reader.read<Parameters>()...};
  if (!reader.fits()) return std::nullopt;
  return leaves_of_call([&] { return hana::unpack(arguments, function); });
}

/// Each of `Entries` has a `name`, and a static `call(object, leaves)` that is like `call_on_leaves`.
template <class M, class... Entries>
std::optional<Leaves> call_by_name([[maybe_unused]] M& object, mp::mp_list<Entries...>,
                                   [[maybe_unused]] std::string_view name, [[maybe_unused]] const Leaves& arguments) {
  std::optional<Leaves> results;
  static_cast<void>(((name == Entries::name && (results = Entries::call(object, arguments))) || ...));
  return results;
}

template <class M>
class HeldModule : public AnyModule {
 public:
  M module;

  explicit HeldModule(const M& original) : module(original) {}
  void add_to([[maybe_unused]] TreeBuilder& builder, [[maybe_unused]] const PathStep& step) const override {
    if constexpr (Module<M>) builder(step, module);
  }
  void set_training([[maybe_unused]] bool mode) override {
    if constexpr (Module<M>) train(module, mode);
  }
  void initialize_weights(Random& random) override { initialize_with(module, random); }
};

template <class M, class... Entries>
class ModuleHolder final : public HeldModule<M> {
 public:
  using HeldModule<M>::HeldModule;

  Ref<AnyModule> clone() const override { return Ref<AnyModule>{new ModuleHolder{this->module}}; }

  Span<const char* const> method_names() const override {
    static constexpr const char* names[] = {Entries::name..., nullptr};
    return {names, sizeof...(Entries)};
  }

  std::optional<Leaves> call(std::string_view method, const Leaves& arguments) override {
    return call_by_name(this->module, mp::mp_list<Entries...>{}, method, arguments);
  }
};

// The entries for a module's own methods.

template <Literal Name, Literal Suffix>
inline constexpr auto joined_name = [] {
  Literal<sizeof Name.letters + sizeof Suffix.letters - 1> name{Name.view()};
  Suffix.view().copy(name.letters + Name.view().size(), Suffix.view().size());
  return name;
}();

template <Literal Name, auto Pointer>
struct MethodEntry {
  using Parameters = ParametersOf<decltype(Pointer)>;
  using Result = Plain<ResultOf<decltype(Pointer)>>;

  static constexpr const char* name = Name.letters;
  static constexpr bool is_const = SignatureOf<decltype(Pointer)>::is_const;
  static constexpr bool is_callable = is_nesting<mp::mp_list<Parameters, Result>>();

  template <class M>
  static std::optional<Leaves> call(M& module, const Leaves& given) {
    MutableCall call{module};  // NOLINT(misc-const-correctness): the context changes it.
    // A program calls this on its own copy, far from any adapter, and an eager call must agree with it.
    const Scoped<Interception*> unadapted{context.interception, nullptr};
    return call_on_leaves(Parameters{}, given,
                          [&](auto&... arguments) { return call_method<Name, Pointer>(module, arguments...); });
  }
};

/// `forward` on one tensor, which serves where it is a template or its other arguments have defaults.
using UnaryForward = MethodEntry<"forward", static_cast<void (*)(Tensor)>(nullptr)>;

template <class M>
constexpr bool has_unary_forward() {
  if constexpr (Sequence<M>) {
    // Asking a Sequential would instantiate its layers' calls, and a wrong guess there is a hard error.
    using Layers = ChildrenOf<M>;
    if constexpr (std::tuple_size_v<Layers> > 0) {
      if constexpr (!has_unary_forward<std::tuple_element_t<0, Layers>>()) return false;
      else return is_nesting<Plain<decltype(std::declval<M&>().forward(Tensor{}))>>();
    }
    return true;
  } else if constexpr (requires(M& module, const Tensor& x) { module.forward(x); }) {
    return is_nesting<Plain<decltype(std::declval<M&>().forward(std::declval<const Tensor&>()))>>();
  } else {
    return false;
  }
}

template <class M>
constexpr auto forward_entries() {
  using Unary = ListIf<has_unary_forward<M>(), UnaryForward>;
  if constexpr (HasPlainForward<M>) {
    using Whole = MethodEntry<"forward", &M::forward>;
    return mp::mp_append<ListIf<Whole::is_callable, Whole>, Unary>{};
  } else {
    return Unary{};
  }
}

template <class Method>
using EntryOf = MethodEntry<Method::name, Method::pointer>;

template <class Entry>
using IsCallable = mp::mp_bool<Entry::is_callable>;

template <class M, ItemKind... Kinds>
using MethodEntries = mp::mp_filter<IsCallable, mp::mp_transform<EntryOf, Items<M, Kinds...>>>;

template <class Property>
constexpr auto accessors_of_property() {
  using Getter = MethodEntry<joined_name<Property::name, ".get">, Property::pointer>;
  if constexpr (std::is_void_v<typename Property::extra>) return mp::mp_list<Getter>{};
  else return mp::mp_list<Getter, MethodEntry<joined_name<Property::name, ".set">, Property::extra::pointer>>{};
}

template <class... Properties>
mp::mp_append<decltype(accessors_of_property<Properties>())...> property_entries(mp::mp_list<Properties...>);

/// A property is a pair of methods: `gain.get` and, if it has a setter, `gain.set`.
template <class M>
using PropertyEntries = mp::mp_filter<IsCallable, decltype(property_entries(Items<M, ItemKind::property>{}))>;

template <class M, class... Entries>
Ref<AnyModule> hold(const M& module, mp::mp_list<Entries...>) {
  return Ref<AnyModule>{new ModuleHolder<M, Entries...>{module}};
}

}  // namespace wick::detail
