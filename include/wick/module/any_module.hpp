// A copy of a C++ module whose class has been forgotten, with a chosen set of its methods callable by name.
#pragma once

#include <algorithm>
#include <functional>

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
  std::tuple<Parameters...> arguments{reader.read<Parameters>()...};
  if (!reader.fits()) return std::nullopt;
  Leaves results;
  if constexpr (std::is_void_v<decltype(std::apply(function, arguments))>) std::apply(function, arguments);
  else results.add(std::apply(function, arguments));
  return results;
}

template <class M>
class HeldModule : public AnyModule {
 public:
  M module;

  explicit HeldModule(const M& original) : module{original} {}
  void add_to(TreeBuilder& builder, const Step& step) const override { builder(step, module); }
  void set_training(bool mode) override { train(module, mode); }
  void initialize_weights(Random& random) override { initialize_with(module, random); }
};

/// Each of `Entries` has a `name`, and a static `call(module, leaves)` that is like `call_on_leaves`.
template <class M, class... Entries>
class ModuleHolder final : public HeldModule<M> {
 public:
  using HeldModule<M>::HeldModule;

  Ref<AnyModule> clone() const override { return Ref<AnyModule>{new ModuleHolder{this->module}}; }

  Span<const char* const> method_names() const override {
    static constexpr std::array<const char*, sizeof...(Entries)> names{Entries::name...};
    return names;
  }

  std::optional<Leaves> call([[maybe_unused]] std::string_view method,
                             [[maybe_unused]] const Leaves& arguments) override {
    std::optional<Leaves> results;
    static_cast<void>(((method == Entries::name && (results = Entries::call(this->module, arguments))) || ...));
    return results;
  }
};

template <class Pointer>
inline constexpr bool is_const_method = !std::is_member_function_pointer_v<Pointer>;
template <class Result, class Class, class... Parameters>
inline constexpr bool is_const_method<Result (Class::*)(Parameters...) const> = true;
template <class Result, class Class, class... Parameters>
inline constexpr bool is_const_method<Result (Class::*)(Parameters...) const noexcept> = true;

// The entries for a module's own methods.

template <Literal Name, Literal Suffix>
inline constexpr auto joined_name = [] {
  Literal<sizeof Name.letters + sizeof Suffix.letters - 1> name{Name.view()};
  std::ranges::copy(Suffix.view(), name.letters + Name.view().size());
  return name;
}();

template <Literal Name, auto Pointer>
struct MethodEntry {
  using Parameters = ParametersOf<decltype(Pointer)>;
  using Result = Plain<typename decltype(signature_of(Pointer))::result>;

  static constexpr const char* name = Name.letters;
  static constexpr bool is_callable = is_nesting<mp::mp_rename<Parameters, std::tuple>>() && is_nesting<Result>();

  template <class M>
  static std::optional<Leaves> call(M& module, const Leaves& given) {
    MutableCall call{module};  // NOLINT(misc-const-correctness): the context changes it.
    return call_on_leaves(Parameters{}, given, [&](auto&... arguments) {
      if constexpr (Name.view() == "forward") return hooked_forward(module, arguments...);
      else if constexpr (FunctionPointer<decltype(Pointer)>) return Pointer(arguments...);
      else return std::mem_fn(Pointer)(module, arguments...);
    });
  }
};

/// `forward` on one tensor, which serves where it is a template or its other arguments have defaults.
struct UnaryForward {
  static constexpr const char* name = "forward";

  template <class M>
  static std::optional<Leaves> call(M& module, const Leaves& given) {
    MutableCall call{module};  // NOLINT(misc-const-correctness): the context changes it.
    return call_on_leaves(mp::mp_list<Tensor>{}, given, [&](const Tensor& x) { return hooked_forward(module, x); });
  }
};

template <class M>
constexpr bool has_unary_forward() {
  if constexpr (Transparent<M>) {
    // Asking a Sequential would instantiate its layers' calls, and a wrong guess there is a hard error.
    using Layers = std::remove_cvref_t<decltype(std::declval<const M&>().wick_children())>;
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
  using Unary = mp::mp_if_c<has_unary_forward<M>(), mp::mp_list<UnaryForward>, mp::mp_list<>>;
  if constexpr (requires { signature_of(&M::forward); }) {
    using Whole = MethodEntry<"forward", &M::forward>;
    if constexpr (Whole::is_callable) return mp::mp_push_front<Unary, Whole>{};
    else return Unary{};
  } else {
    return Unary{};
  }
}

template <class Method>
using EntryOf = MethodEntry<Method::name, Method::pointer>;

template <class Property>
constexpr auto property_entries() {
  using Getter = MethodEntry<joined_name<Property::name, ".get">, Property::pointer>;
  if constexpr (std::is_void_v<typename Property::extra>) return mp::mp_list<Getter>{};
  else return mp::mp_list<Getter, MethodEntry<joined_name<Property::name, ".set">, Property::extra::pointer>>{};
}

template <class Property>
using EntriesOfProperty = decltype(property_entries<Property>());
template <class Entry>
using IsCallable = mp::mp_bool<Entry::is_callable>;

template <class M, ItemKind... Kinds>
using MethodEntries = mp::mp_filter<IsCallable, mp::mp_transform<EntryOf, Items<M, Kinds...>>>;

/// A property is a pair of methods: `gain.get` and, if it has a setter, `gain.set`.
template <class M>
using PropertyEntries =
    mp::mp_filter<IsCallable, mp::mp_flatten<mp::mp_transform<EntriesOfProperty, Items<M, ItemKind::property>>>>;

template <class M, class... Entries>
Ref<AnyModule> hold(const M& module, mp::mp_list<Entries...>) {
  return Ref<AnyModule>{new ModuleHolder<M, Entries...>{module}};
}

}  // namespace wick::detail
