// Interface: a child that is known only by its methods, and can be swapped after compiling.
#pragma once

#include <wick/script/any_interface.hpp>
#include <wick/script/interface_choice.hpp>
#include <wick/script/program_module.hpp>
#include <wick/script/sources.hpp>

/// Inside a struct that declares methods and need not define them: makes it usable as `wick::Interface<Type>`.
/// The methods take and give tensors and `Scalar`s, in any nesting.
#define WICK_INTERFACE(Type, ...)                                                                       \
  using wick_interface = Type;                                                                          \
  WICK_EACH(WICK_INTERFACE_METHOD, __VA_ARGS__)                                                         \
  using wick_methods =                                                                                  \
      ::boost::mp11::mp_rest<::boost::mp11::mp_list<void WICK_EACH(WICK_INTERFACE_ITEM, __VA_ARGS__)>>; \
  template <class WickSelf>                                                                             \
  struct WickCalls {                                                                                    \
    WICK_EACH(WICK_INTERFACE_CALL, __VA_ARGS__)                                                         \
  }

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): the arguments are names.
// clang-format off
#define WICK_INTERFACE_ITEM(function) , wick_method_##function
#define WICK_INTERFACE_METHOD(function)                                                                    \
  struct wick_method_##function {                                                                          \
    static constexpr ::wick::detail::Literal name{#function};                                              \
    template <class WickInterface>                                                                         \
    using pointer = decltype(&WickInterface::function);                                                    \
    template <class WickModule, class... WickArguments>                                                    \
    static auto invoke(WickModule& module, WickArguments&... arguments) -> decltype(module.function(arguments...)) { \
      return module.function(arguments...);                                                                \
    }                                                                                                      \
  };
#define WICK_INTERFACE_CALL(function) WICK_INTERFACE_CALL_AS(function, ) WICK_INTERFACE_CALL_AS(function, const)
#define WICK_INTERFACE_CALL_AS(function, cv)                                                               \
  template <class... WickArguments>                                                                        \
  auto function(const WickArguments&... arguments) cv {                                                    \
    return ::wick::detail::call_interface<wick_interface, wick_method_##function>(static_cast<cv WickSelf&>(*this), arguments...); \
  }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

namespace wick {
namespace detail {

template <class I, class Method>
struct InterfaceMethod {
  using Pointer = typename Method::template pointer<I>;
  using Parameters = ParametersOf<Pointer>;
  using Result = Plain<typename decltype(signature_of(std::declval<Pointer>()))::result>;
  template <class M>
  using Receiver = std::conditional_t<is_const_method<Pointer>, const M, M>;

  static constexpr const char* name = Method::name.letters;

  template <class M>
  static constexpr bool is_offered_by = []<class... P>(mp::mp_list<P...>) {
    if constexpr (requires(Receiver<M>& module, P&... arguments) { Method::invoke(module, arguments...); })
      return std::is_convertible_v<decltype(Method::invoke(std::declval<Receiver<M>&>(), std::declval<P&>()...)),
                                   Result>;
    else return false;
  }(Parameters{});

  template <class M>
  static std::optional<Leaves> call(M& module, const Leaves& given) {
    // A const method may write only if the interface, or a module around it, was called without const.
    Receiver<M>& receiver = module;
    return call_on_leaves(Parameters{}, given, [&](auto&... arguments) -> Result {
      if constexpr (requires { module.wick_compiled(); })
        return receiver.wick_compiled().template run<Result>(name, arguments...);
      else if constexpr (Erased<M>) return receiver.template run<Result>(name, arguments...);
      else if constexpr (Method::name.view() == "forward") return call_at({}, receiver, arguments...);
      else return Method::invoke(receiver, arguments...);
    });
  }
};

/// Gives a program a module to be a member of.
struct HeldProgram {
  ProgramModule program;
  WICK_MODULE(HeldProgram, program);
  const ProgramModule& wick_compiled() const { return program; }
  ProgramModule& wick_compiled() { return program; }
};

// The compiler prints the arguments of a constraint that fails, so these name the method.
template <Literal Method, class M, bool Holds>
concept module_has_this_method_of_the_interface_with_its_parameters_result_and_const = Holds;
template <Literal Method, bool Holds>
concept method_of_an_interface_takes_and_gives_only_tensors_and_wick_scalars = Holds;
template <Literal Method, bool Holds>
concept method_that_is_not_const_is_called_on_an_interface_that_is_not_const = Holds;

template <class T>
constexpr bool is_wholly_symbolic() {
  if constexpr (Optional<T> || Vector<T> || is_array<T>) return is_wholly_symbolic<typename T::value_type>();
  else if constexpr (Mapping<T>) return is_wholly_symbolic<typename T::mapped_type>();
  else if constexpr (TupleLike<T>)
    return []<class... Parts>(mp::mp_list<Parts...>) {
      return (is_wholly_symbolic<Parts>() && ...);
    }(mp::mp_rename<T, mp::mp_list>{});
  else return is_nesting<T>() && !Arithmetic<T> && !std::is_same_v<T, Size>;
}

template <class I, class Method, class Self, class... Arguments>
auto call_interface(Self& interface, const Arguments&... arguments) {
  using Declared = InterfaceMethod<I, Method>;
  using Parameters = mp::mp_rename<typename Declared::Parameters, std::tuple>;
  using Result = typename Declared::Result;
  static_assert(method_of_an_interface_takes_and_gives_only_tensors_and_wick_scalars < Method::name,
                is_wholly_symbolic<Parameters>() && is_wholly_symbolic<Result>() >);
  static_assert(method_that_is_not_const_is_called_on_an_interface_that_is_not_const < Method::name,
                !std::is_const_v<Self> || is_const_method < typename Declared::Pointer >>);
  MutableCall call{interface};  // NOLINT(misc-const-correctness): the context changes it.
  const AnyInterface& erased = interface;
  return read_results<Result>(erased.call_erased(Declared::name, Leaves{}.add(Parameters(arguments...))));
}

template <class I, class Method, class Choice, class... Arguments>
  requires is_instance<std::remove_const_t<Choice>, InterfaceChoice>
auto call_interface(Choice& choice, const Arguments&... arguments) {
  return choice.wick_dispatch([&](auto& entry) { return call_interface<I, Method>(entry, arguments...); });
}

template <class I, class M, class... Methods>
Ref<AnyModule> hold_as(const M& module, mp::mp_list<Methods...>) {
  if constexpr (Erased<M> || std::is_same_v<M, HeldProgram>) {
    std::vector<std::string> names;
    if constexpr (Erased<M>) names = module.method_names();
    else names = static_cast<const ScriptableMember&>(module.program).scripted({}).method_names();
    for (const std::string& name : {std::string{Methods::name.letters}...})
      if (ranges::count(names, name) + ranges::count(names, name + "__0") == 0)
        raise("the module does not conform to ", type_name<I>.view(), ": it has no method ", name);
    return hold(module, mp::mp_list<InterfaceMethod<I, Methods>...>{});
  } else {
    const auto require = []<class Method>(Method) {
      static_assert(module_has_this_method_of_the_interface_with_its_parameters_result_and_const<
                    Method::name, M, InterfaceMethod<I, Method>::template is_offered_by<M>>);
    };
    (require(Methods{}), ...);
    if constexpr ((InterfaceMethod<I, Methods>::template is_offered_by<M> && ...))
      return hold(module, mp::mp_list<InterfaceMethod<I, Methods>...>{});
    else return {};
  }
}

/// Answers the interface's methods as `module` does, and its own host methods too.
template <class I, class M>
PreparedModule prepare_as(const AnyModule& held) {
  const auto stand_in = prepared(static_cast<const HeldModule<M>&>(held).module);
  using StandIn = typename decltype(stand_in)::element_type;
  PreparedModule ready{hold_as<I>(*stand_in, typename I::wick_methods{}), {}};
  ready.sources = sources_of<Keep::host_methods>(static_cast<HeldModule<StandIn>&>(*ready.module).module);
  return ready;
}

}  // namespace detail

/// Holds any module that has the methods of `I`, and offers only those: `head(x)`, `head.confidence(x)`.
///
/// Its calls are never inlined, so a compiled parent does not depend on it beyond the types of its results. Its weights
/// are in checkpoints under its own name.
template <class I>
class Interface final : public detail::AnyInterface, public I::template WickCalls<Interface<I>> {
 public:
  /// What a `ModuleList` of these gives for a `Size`, a `Scalar` or an `Attribute`.
  template <class Entry>
  using WickChoice = detail::InterfaceChoice<I, Entry>;

  template <Module M>
  Interface(const M& module)
      : AnyInterface{detail::type_name<I>.letters, detail::type_id<I>,
                     detail::hold_as<I>(module, typename I::wick_methods{}), &detail::prepare_as<I, M>} {}
  Interface(const Program& program) : Interface{detail::HeldProgram{ProgramModule{program}}} {}

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) {
    return this->forward(arguments...);
  }
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return this->forward(arguments...);
  }

 private:
  using AnyInterface::add_to;
  using AnyInterface::call_erased;
  using AnyInterface::class_name;
  using AnyInterface::implementation_for;
  using AnyInterface::initialize_weights;
  using AnyInterface::opaque;
  using AnyInterface::reset_contents;
  using AnyInterface::scripted;
  using AnyInterface::seed_contents;
  using AnyInterface::set_training;
};

/// A program like `program`, with `child` behind the interface at `path`. Only the child is traced and lowered. It is
/// refused unless its methods give the types that their callers were compiled for.
template <class I>
Program with_child(const Program& program, std::string_view path, const Interface<I>& child,
                   const CompileOptions& options = {}) {
  return detail::swapped(program, path, child, options);
}

/// The same for a running instance, which keeps all its state outside the interface. It allocates, and handles to the
/// old program's methods and slots must be looked up again. A refusal changes nothing.
template <class I>
void swap_child(Instance& instance, std::string_view path, const Interface<I>& child,
                const CompileOptions& options = {}) {
  detail::swap_in(instance, path, child, options);
}

template <class I>
void swap_child(ScriptModule& module, std::string_view path, const Interface<I>& child) {
  detail::swap_in(module, path, child);
}

}  // namespace wick
