// Tracing at start-up.
#pragma once

#include <wick/core/box.hpp>
#include <wick/graph/graph.hpp>
#include <wick/platform/float_mode.hpp>
#include <wick/trace/record.hpp>

namespace wick {
namespace detail {

template <class Method, class M, class Specs>
Graph trace_copy(const M& module, const Specs& specs, GroupRecorder* groups = nullptr) {
  const FloatMode mode;
  const Box<std::decay_t<M>> copy{module};
  return Graph{record<Method>(*copy, specs, groups).ir};
}

}  // namespace detail

/// Records `forward` for inputs of the given specs, or the method of one `wick::method<"name">(specs...)`. A function
/// or lambda can stand in for the module. The module is copied and never touched, and needs no weights.
// Not constexpr, or g++ would try each call in the compiler first.
template <class M, class... Specs>
Graph trace(const M& module, const Specs&... specs) {
  const auto request = detail::request_for(specs...);
  return detail::trace_copy<decltype(detail::choose_method<std::decay_t<M>>(request))>(module, request.specs);
}

}  // namespace wick
