// The convenient side of an instance: calls on tensors, and copying its state back into a module.
#pragma once

#include <wick/compile/dispatch.hpp>
#include <wick/eager/eager.hpp>
#include <wick/module/nesting.hpp>
#include <wick/module/visit.hpp>
#include <wick/runtime/instance.hpp>

namespace wick {
namespace detail {

/// Runs the method `name`, or without one the default method, and gives a copy of its outputs if `wants_results`.
WICK_CALLS_VIRTUAL WICK_DECL Leaves run_method(Instance& instance, std::optional<std::string_view> name,
                                               const RunArguments& arguments, bool wants_results);

WICK_LAZY_DECL void copy_slots(const Instance& instance, const Tree& tree);

template <class R>
R read_results([[maybe_unused]] const Leaves& outputs) {
  if constexpr (!std::is_void_v<R>) {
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

}  // namespace wick
