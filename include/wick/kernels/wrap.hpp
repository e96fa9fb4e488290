// `wrap`: a user's kernel and shape rule as an operator. Calling it on tensors also needs <wick/eager/wrap.hpp>.
#pragma once

#include <exception>

#include <wick/core/node_kind.hpp>
#include <wick/core/status.hpp>
#include <wick/core/type_name.hpp>
#include <wick/kernels/wrap_arguments.hpp>
#include <wick/ops/table.hpp>

namespace wick {

namespace detail {
template <Literal Name, int Version, class Function, class Shaping, std::size_t Results, class Arguments>
class Wrapped;
}  // namespace detail

/// What a wrapped function converts to, so that several fit in one table. It refers to static data only.
using CustomOperator = detail::NamedOperator;

/// A result for a kernel to fill: row-major, of the type that the shape rule gave, and dirty. It overlaps no input.
class Output {
 public:
  void* data() const { return data_; }
  DType dtype() const { return type_->dtype; }
  const Shape& shape() const { return type_->shape; }

  /// The elements. If they are not of type `T` the call fails, through an `Error`; without exceptions it traps.
  template <Element T>
  std::span<T> span() const {
    if (dtype() == dtype_of<T>) return {static_cast<T*>(data_), static_cast<std::size_t>(shape().numel())};
    if (error_->empty()) error_->write("the kernel writes ", dtype_of<T>, " to a result of ", dtype());
    detail::refuse_span(dtype(), dtype_of<T>);
  }

 private:
  template <detail::Literal, int, class, class, std::size_t, class>
  friend class detail::Wrapped;

  Output(const detail::Task& task, int index)
      : data_{task.output<void>(index)}, type_{&task.output_type(index)}, error_{task.error} {}

  void* data_;
  const detail::Type* type_;
  detail::Text* error_;
};

namespace detail {

/// Collects the arguments of a call, and makes it.
template <std::size_t Results>
class CustomCall;

/// True for the name of a primitive, or of a kind of node, which graphs show in the same place.
constexpr bool is_built_in(std::string_view name) {
  for (const char* kind : node_kind_names)
    if (name == kind) return true;
  return name == "return" || find_operator(name).has_value();
}

/// What `action` gives, or false if it throws.
template <class Action>
constexpr bool guarded([[maybe_unused]] Text& error, [[maybe_unused]] const char* what, const Action& action) {
#ifdef __cpp_exceptions
  try {
    return action();
  } catch (const std::exception& exception) {
    if (error.empty()) error.write(what, " threw an exception: ", exception.what());
  } catch (...) {
    if (error.empty()) error.write(what, " threw an exception");
  }
  return false;
#else
  return action();
#endif
}

template <AttributeKind... Kinds>
constexpr std::array<AttributeSchema, sizeof...(Kinds)> schemas_of(KindList<Kinds...>) {
  static_assert(sizeof...(Kinds) <= max_attributes, "a kernel takes at most 16 numbers, optionals and lists");
  [[maybe_unused]] constexpr const char* names[max_attributes] = {"arg0",  "arg1",  "arg2",  "arg3", "arg4",  "arg5",
                                                                  "arg6",  "arg7",  "arg8",  "arg9", "arg10", "arg11",
                                                                  "arg12", "arg13", "arg14", "arg15"};
  [[maybe_unused]] int index = 0;
  return {AttributeSchema{names[index++], Kinds}...};
}

/// A kernel's parameters, as the arguments and the count of the `Output`s after them.
template <class... Parameters>
struct KernelParameters {
  static constexpr std::size_t results = (std::size_t{0} + ... + std::is_same_v<Parameters, Output>);

  template <std::size_t... Index>
  static std::tuple<std::tuple_element_t<Index, std::tuple<Parameters...>>...> first(std::index_sequence<Index...>);
  using Arguments = decltype(first(std::make_index_sequence<sizeof...(Parameters) - results>{}));
};

template <class Result, class... Parameters>
KernelParameters<std::remove_cvref_t<Parameters>...> parameters_of(Result (*)(Parameters...));

/// A lambda that captures nothing. Such code is all that a saved program can be given again.
template <class Function>
concept Stateless = std::is_empty_v<Function> && std::default_initializable<Function>;

template <Literal Name, int Version, class Function, class Shaping, std::size_t Results, class... Arguments>
class Wrapped<Name, Version, Function, Shaping, Results, std::tuple<Arguments...>> {
 public:
  /// Gives a `Tensor`, or a `std::array` of them. On real tensors it allocates them; under tracing it is one node.
  constexpr auto operator()(const typename Codec<Arguments>::Passed&... arguments, Location where = here()) const {
    CustomCall<Results> call;
    (Codec<Arguments>::write(call, arguments), ...);
    return call.apply(handle, where);
  }

  constexpr operator const CustomOperator&() const { return handle; }

 private:
  using All = Codec<std::tuple<Arguments...>>;

  static constexpr bool infer_types(const Rule& call) {
    ShapeRule rule = RuleAccess::make_rule(call);
    RuleReader reader{call, rule};
    auto arguments = All::read(reader);
    reader.finish();
    if (rule.has_refused()) return false;
    const auto types = std::apply([&](auto&... each) { return Shaping{}(rule, each...); }, arguments);
    int index = 0;
    const auto give = [&](const RuleType& type) { call.outputs[index++] = RuleAccess::type_of(type); };
    if constexpr (std::is_same_v<decltype(types), const RuleType>) {
      static_assert(Results == 1, "the shape rule must give one RuleType for each Output of the kernel");
      give(types);
    } else {
      static_assert(std::tuple_size_v<decltype(types)> == Results,
                    "the shape rule must give one RuleType for each Output of the kernel");
      std::apply([&](const auto&... each) { (give(each), ...); }, types);
    }
    return !rule.has_refused();
  }

  template <std::size_t... Index>
  static bool compute(const Task& task, std::index_sequence<Index...>) {
    KernelReader reader{task};
    auto arguments = All::read(reader);
    std::array outputs{Output{task, static_cast<int>(Index)}...};
    const auto call = [&](auto&... each) { return Function{}(each..., outputs[Index]...); };
    using Given = decltype(std::apply(call, arguments));
    static_assert(std::is_void_v<Given> || std::is_same_v<Given, Status>, "a kernel returns void or wick::Status");
    if constexpr (std::is_void_v<Given>) std::apply(call, arguments);
    else if (const Status status = std::apply(call, arguments); !status && task.error->empty())
      return task.fail(status.message());
    return task.error->empty();
  }

  static constexpr bool checked_rule(const Rule& call) {
    return guarded(*call.error, "the shape rule", [&] { return infer_types(call); });
  }

  static bool run(const Task& task) {
    // An `Output` reports by writing here, so it must start empty.
    char letters[Status::max_message];
    Text cause{letters, sizeof letters};
    Task own = task;
    own.error = &cause;
    return guarded(cause, "the kernel", [&] { return compute(own, std::make_index_sequence<Results>{}); }) ||
           task.fail(cause);
  }
  static Run prepare(const Task&) { return &run; }

  WICK_HIDDEN static constexpr auto schemas = schemas_of(All::kinds);
  WICK_HIDDEN static constexpr Operator description{.rule = &checked_rule,
                                                    .min_inputs = 0,
                                                    .max_inputs = any_count,
                                                    .outputs = Results,
                                                    .attributes = schemas,
                                                    .version = Version};
  WICK_HIDDEN static constexpr Kernel kernel{.prepare = &prepare};
  WICK_HIDDEN static constexpr CustomOperator handle{Name.view(), &description, &kernel};
};

}  // namespace detail

/// Makes an operator from two lambdas that capture nothing.
///
/// The kernel takes its arguments and then one to four `Output`s, and returns nothing or a `Status`. Its results must
/// depend on its arguments alone. The shape rule takes a `ShapeRule&` and the same arguments, and returns a `RuleType`
/// for each output. Tuples, arrays and optionals of these are arguments too:
///
///     the caller passes    the kernel takes    the shape rule takes
///     Tensor               View                RuleType
///     a list of tensors    Views               RuleTypes
///     an integer or Size   any integer type    RuleSize
///     a real, a bool       the same            the same
///
/// A file records the `Version`. Raise it when the meaning changes, and load older files with an upgrader.
template <detail::Literal Name, int Version = 1, class Function, class Shaping>
constexpr auto wrap(Function kernel, Shaping) {
  static_assert(Version >= 1, "an operator's versions count from 1");
  static_assert(detail::is_identifier(Name.view()),
                "an operator's name is letters, digits and underscores, and does not start with a digit");
  static_assert(!detail::is_built_in(Name.view()), "this name is taken by a built-in operator");
  static_assert(detail::Stateless<Function> && detail::Stateless<Shaping>,
                "the kernel and the shape rule must be lambdas that capture nothing: pass values as arguments");
  static_assert(requires { detail::parameters_of(+kernel); }, "the kernel must name the types of its parameters");
  using Parameters = decltype(detail::parameters_of(+kernel));
  static_assert(Parameters::results >= 1 && Parameters::results <= detail::max_outputs,
                "a kernel's last parameters are one to four wick::Output");
  return detail::Wrapped<Name, Version, Function, Shaping, Parameters::results, typename Parameters::Arguments>{};
}

}  // namespace wick
