// Calls on tensors and by name, which choose among overloads and fill in defaults, and copying an instance's state back
// into a module.
#pragma once

#include <wick/eager/eager.hpp>
#include <wick/graph/graph.hpp>
#include <wick/module/nesting.hpp>
#include <wick/module/schema.hpp>
#include <wick/module/visit.hpp>
#include <wick/runtime/instance.hpp>
#include <wick/runtime/program.hpp>
#include <wick/trace/concrete.hpp>

namespace wick {
namespace detail {

/// The arguments of a call. A C++ number has no element type of its own, so each leaf says whether it was one.
struct RunArguments {
  Leaves leaves;
  Pool<bool> is_number;
  /// For each argument, what writes its type as a schema does. Only a choice among overloads needs the text.
  List<Text& (*)(Text&)> type_writers;

  template <class T>
  void add(const T& argument) {
    const auto add_leaf = [this]<class Leaf>(const Leaf& leaf) {
      // These two can only be arguments that are `concrete`.
      if constexpr (String<Leaf>) leaves.add(text_code(leaf));
      else if constexpr (std::is_enum_v<Leaf>) leaves.add(static_cast<i64>(leaf));
      else leaves.add(leaf);
      is_number.push(!TensorLike<Leaf>);
    };
    for_each_leaf(argument, add_leaf, [this](int length) { leaves.layout.push(length); });
    type_writers.push_back(&write_type<T>);
  }
};

/// What a call needs to know of a method. The texts belong to its graph or program.
struct Candidate {
  std::string_view name;
  std::string_view schema;
  Pool<Type> input_types{};
  Pool<Type> output_types{};
  Pool<int> input_layout{};
  Pool<int> output_layout{};
  int optional_lengths = 0;
  Pool<InputRecord> inputs{};
};

WICK_DECL Candidate candidate_of(const Graph& graph);
/// One for each of `program.methods()`. They are made on first use, and live as long as the program.
WICK_DECL Span<const Candidate> candidates_of(const Program& program);
/// It is an error, which lists the names, if there is no such method.
WICK_DECL const Candidate& candidate_named(const Program& program, std::string_view name);

struct Dispatch {
  std::size_t method = 0;  ///< Among the candidates.
  Pool<Tensor> inputs;     ///< With numbers in their inputs' element types, and then the defaults.
};

/// Chooses the method `name`, or the one of `name__0`, `name__1`, ... that fits best. No name means `forward`, or the
/// only method. The inputs of a method that is named exactly are left for it to check, since it can say more.
WICK_DECL Dispatch dispatch(Span<const Candidate> methods, std::optional<std::string_view> name,
                            const RunArguments& arguments);

/// Runs the method `name`, or without one the default method, and gives a copy of its outputs if `wants_results`.
WICK_CALLS_VIRTUAL WICK_DECL Leaves run_method(Instance& instance, std::optional<std::string_view> name,
                                               const RunArguments& arguments, bool wants_results);

WICK_LAZY_DECL void copy_slots(const Instance& instance, const Tree& tree);
WICK_LAZY_DECL void give_weights(const List<NamedSlot>& slots, Instance& instance, std::string_view path);

template <class R>
R read_results([[maybe_unused]] const Leaves& outputs) {
  if constexpr (!std::is_void_v<R>) {
    if constexpr (std::is_same_v<R, std::vector<Tensor>>) {
      if (outputs.layout.empty()) return {outputs.tensors.begin(), outputs.tensors.end()};
    }
    LeafReader reader{outputs};
    R result = reader.read<R>();
    if (!reader.fits())
      raise("the method has ", outputs.tensors.size(), outputs.tensors.size() == 1 ? " result" : " results",
            ", which is not what ", type_name<R>.view(),
            " holds; name the method's result type, as in run<std::tuple<Tensor, Tensor>>(...) or run<void>(...)");
    return result;
  }
}

/// `target` is whatever has a `run_method`.
template <class R, class Target, class... Arguments>
R run_named(Target& target, std::optional<std::string_view> method, const Arguments&... arguments) {
  RunArguments given;
  (given.add(arguments), ...);
  return read_results<R>(run_method(target, method, given, !std::is_void_v<R>));
}

template <class R, class Target, class... Arguments>
R run_on(Target& target, const Arguments&... arguments) {
  if constexpr (String<mp::mp_front<mp::mp_list<Arguments..., int>>>) return run_named<R>(target, arguments...);
  else return run_named<R>(target, std::nullopt, arguments...);
}

}  // namespace detail

template <class R, class... Arguments>
R Instance::run(const Arguments&... arguments) {
  return detail::run_on<R>(*this, arguments...);
}

/// Gives `module` the instance's states and attributes, and the buffers that its methods write. It is an error, and
/// changes nothing, unless the module has each of them under the same path and with the same type.
template <class M>
void copy_state(const Instance& instance, M& module) {
  static_assert(!std::is_const_v<M>, "copy_state changes the module, so it cannot be const");
  detail::require_module<M>();
  detail::copy_slots(instance, detail::tree_of(module, detail::Reach::behind_interfaces));
}

/// Gives `instance` the parameters and buffers of `module`, as those of its member at `path`. It must have been
/// compiled with `live_weights`. It is an error, and changes nothing, unless both have the same ones.
template <Module M>
void copy_weights(const M& module, Instance& instance, std::string_view path = {}) {
  detail::give_weights(detail::slots_of(module), instance, path);
}

}  // namespace wick
