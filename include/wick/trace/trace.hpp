// Tracing at start-up.
#pragma once

#include <memory>

#include <wick/graph/graph.hpp>
#include <wick/platform/float_mode.hpp>
#include <wick/trace/record.hpp>

namespace wick {

/// Records `forward` for inputs of the given specs, or the method of one `wick::method<"name">(specs...)`. A function
/// or lambda can stand in for the module. The module is copied and never touched, and needs no weights.
// Not constexpr, or g++ would try each call in the compiler first.
template <class M, class... Specs>
Graph trace(const M& module, const Specs&... specs) {
  using Missed = detail::MissedOverloads<M, decltype(detail::request_for(specs...))>;
  if constexpr (!detail::mp::mp_empty<Missed>::value) {
    // Refused here and not further in, since each function on the way adds three lines to the error.
#ifdef __clang__
    detail::no_overload_takes_these_specs_among<detail::candidates<M>(Missed{})>();
#else
    detail::reject_specs<detail::candidates<M>(Missed{})>();
#endif
    return Graph{detail::Ir{}};
  } else {
    const detail::FloatMode mode;
    const auto copy = std::make_unique<std::decay_t<M>>(module);
    const detail::Ref<detail::Link> link{new detail::Link};
    return Graph{detail::record(*copy, detail::request_for(specs...), *link).ir};
  }
}

}  // namespace wick
