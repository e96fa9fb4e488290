// Interface: a child that is known only by its methods, and can be swapped after compiling.
#pragma once

#include <wick/script/interface_choice.hpp>
#include <wick/script/program_module.hpp>
#include <wick/script/sources.hpp>

/// Inside a struct that declares methods and need not define them: makes it usable as `wick::Interface<Type>`.
/// The methods take and give tensors and `Scalar`s, in any nesting.
#define WICK_INTERFACE(Type, ...) WICK_METHODS(Type, __VA_ARGS__)

namespace wick {
namespace detail {

/// Gives a program a module to be a member of.
struct HeldProgram {
  ProgramModule program;
  WICK_MODULE(HeldProgram, program);
};

/// A module whose methods are known only at run time.
template <class M>
concept Compiled = Erased<M> || std::is_same_v<M, HeldProgram>;

template <class M>
auto& compiled_part(M& module) {
  if constexpr (Erased<M>) return module;
  else return module.program;
}

template <class I, class Method, class Pointer = decltype(Method::template pointer<I>())>
struct InterfaceMethod {
  using Parameters = ParametersOf<Pointer>;
  using Result = Plain<ResultOf<Pointer>>;
  static constexpr bool is_const = SignatureOf<Pointer>::is_const;
  template <class M>
  using Receiver = std::conditional_t<is_const, const M, M>;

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
      if constexpr (Compiled<M>) return compiled_part(receiver).template run<Result>(name, arguments...);
      else if constexpr (Method::name.view() == "forward") return call_at({}, receiver, arguments...);
      else return Method::invoke(receiver, arguments...);
    });
  }
};

// The compiler prints the arguments of a constraint that fails, so these name the method.
template <Literal Method, class M, bool Holds>
concept module_has_this_method_of_the_interface_with_its_parameters_result_and_const = Holds;
template <Literal Method, bool Holds>
concept method_of_an_interface_takes_and_gives_only_tensors_and_wick_scalars = Holds;
template <Literal Method, bool Holds>
concept method_that_is_not_const_is_called_on_an_interface_that_is_not_const = Holds;

/// A module with its stand-ins in place, and the sources of that very object.
struct PreparedModule {
  Ref<AnyModule> module;
  List<Source> sources;
};

/// The part of `Interface` that does not depend on its C++ types.
class AnyInterface : public ScriptableMember {
 public:
  static constexpr MemberKind wick_kind = MemberKind::interface;
  using Prepare = PreparedModule (*)(const AnyModule&);

  AnyInterface(const char* class_name, std::uint64_t class_id, Ref<AnyModule> module, Prepare prepare)
      : class_name_{class_name}, class_id_{class_id}, module_{std::move(module)}, prepare_{prepare} {}
  AnyInterface(const AnyInterface& other)
      : ScriptableMember{other},
        class_name_{other.class_name_},
        class_id_{other.class_id_},
        module_{other.module_->clone()},
        prepare_{other.prepare_} {}
  AnyInterface& operator=(const AnyInterface& other) {
    if (!may_assign("an interface") || this == &other) return *this;
    module_ = other.module_->clone();
    prepare_ = other.prepare_;
    return *this;
  }

  /// Calls a method of the interface `I`.
  template <class I, class Method, class Self, class... Arguments>
  static auto wick_call(Self& self, const Arguments&... arguments) {
    using Declared = InterfaceMethod<I, Method>;
    using Parameters = mp::mp_rename<typename Declared::Parameters, std::tuple>;
    using Result = typename Declared::Result;
    constexpr bool is_symbolic = all_leaf_types<mp::mp_list<Parameters, Result>>(
        []<class T>(std::type_identity<T>) { return is_nesting<T>() && !Arithmetic<T> && !std::is_same_v<T, Size>; });
    constexpr bool may_call = !std::is_const_v<Self> || Declared::is_const;
    static_assert(method_of_an_interface_takes_and_gives_only_tensors_and_wick_scalars<Method::name, is_symbolic>);
    static_assert(method_that_is_not_const_is_called_on_an_interface_that_is_not_const<Method::name, may_call>);
    ConstLike<Self, AnyInterface>& erased = self;
    MutableCall call{erased};  // NOLINT(misc-const-correctness): the context changes it.
    return read_results<Result>(erased.call_erased(Declared::name, Leaves{}.add(Parameters(arguments...))));
  }

 protected:
  ~AnyInterface() = default;

 private:
  WICK_LAZY friend class InterfaceSwap;

  /// Runs a method at once, or records a call of it.
  WICK_LAZY_DECL Leaves call_erased(const char* method, const Leaves& arguments) const;
  /// What is behind the interface, with a graph for each call.
  WICK_DECL ScriptModule implementation_for(Span<const CallSignature> calls) const;

  WICK_DECL void add_to(TreeBuilder& builder, const PathStep& step) const override;
  void set_training(bool mode) override { module_->set_training(mode); }
  void initialize_weights(Random& random) override { module_->initialize_weights(random); }
  WICK_DECL ScriptModule scripted(Span<const CallSignature> calls) const override;
  using ErasedMember::opaque;
  using ErasedMember::reset_contents;
  using ErasedMember::seed_contents;

  const char* class_name_;
  std::uint64_t class_id_;
  Ref<AnyModule> module_;
  Prepare prepare_;
};

/// It is an error if a scripted module or a program lacks one of the `methods` of `interface`.
WICK_LAZY_DECL void require_methods(const ScriptableMember& compiled, std::string_view interface,
                                    std::initializer_list<const char*> methods);

WICK_LAZY_DECL void swap_in(ScriptModule& module, std::string_view path, const AnyInterface& child);
WICK_LAZY_DECL void swap_in(Instance& instance, std::string_view path, const AnyInterface& child,
                            const CompileOptions& options);
WICK_LAZY_DECL Program swapped(const Program& program, std::string_view path, const AnyInterface& child,
                               const CompileOptions& options);

template <class I, class M, class... Methods>
Ref<AnyModule> hold_as(const M& module, mp::mp_list<Methods...>) {
  if constexpr (Compiled<M>) {
    require_methods(compiled_part(module), type_name<I>.view(), {Methods::name.letters...});
  } else {
    const auto require = []<class Method>(Method) {
      static_assert(module_has_this_method_of_the_interface_with_its_parameters_result_and_const<
                    Method::name, M, InterfaceMethod<I, Method>::template is_offered_by<M>>);
    };
    (require(Methods{}), ...);
  }
  if constexpr (Compiled<M> || (InterfaceMethod<I, Methods>::template is_offered_by<M> && ...))
    return hold(module, mp::mp_list<InterfaceMethod<I, Methods>...>{});
  else return {};
}

/// Answers the interface's methods as `module` does, and its own host methods too.
template <class I, class M>
PreparedModule prepare_as(const AnyModule& held) {
  const Ref<AnyModule> ready =
      hold_as<I>(*prepared(static_cast<const HeldModule<M>&>(held).module), typename I::wick_methods{});
  return {ready, sources_of<Keep::host_methods>(static_cast<HeldModule<StandIn<M>>&>(*ready).module)};
}

}  // namespace detail

/// Holds any module that has the methods of `I`, and offers only those: `head(x)`, `head.confidence(x)`.
///
/// Its calls are never inlined, so a compiled parent does not depend on it beyond the types of its results. Its weights
/// are in checkpoints under its own name.
template <class I>
class Interface final : public I::template WickCalls<detail::AnyInterface> {
  using Calls = typename I::template WickCalls<detail::AnyInterface>;

 public:
  /// What a `ModuleList` of these gives for a `Size`, a `Scalar` or an `Attribute`.
  template <class Entry>
  using WickChoice = detail::InterfaceChoice<I, Entry>;

  template <Module M>
  Interface(const M& module)
      : Calls{detail::type_name<I>.letters, detail::type_id<I>, detail::hold_as<I>(module, typename I::wick_methods{}),
              &detail::prepare_as<I, M>} {}
  Interface(const Program& program) : Interface{detail::HeldProgram{ProgramModule{program}}} {}

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) {
    return this->forward(arguments...);
  }
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return this->forward(arguments...);
  }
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
