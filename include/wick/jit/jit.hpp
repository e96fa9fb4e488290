// `jit`: a callable that does what its module does, from bytecode that it compiles on first use and keeps under guards.
#pragma once

#include <wick/jit/cache.hpp>
#include <wick/jit/callback.hpp>
#include <wick/jit/comptime.hpp>
#include <wick/jit/tracked.hpp>

namespace wick {

/// What `jit` gives. `Held` is a module or a function, or a reference to one. It belongs to one thread at a time.
template <class Held>
class Jit {
  using M = std::remove_reference_t<Held>;

 public:
  Jit(Held&& module, std::unique_ptr<detail::jit::Cache> paths)
      : module_{static_cast<Held&&>(module)}, cache_{std::move(paths)} {}

  /// Gives the result of `module()(arguments...)`, and leaves the module as that would. Allocates its results.
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) {
    return call<detail::jit::Given<Arguments>...>(arguments...);
  }
  /// For a braced second argument.
  template <class First, class Own = M, class... Rest>
    requires Module<Own>
  auto operator()(const First& first, std::type_identity_t<const detail::SecondParameter<Own>&&> second,
                  const Rest&... rest)
    requires(!detail::ScalarLike<detail::SecondParameter<Own>>)
  {
    if constexpr (requires { second.wick_argument(); }) return (*this)(first, second.wick_argument(), rest...);
    else return (*this)(first, second, rest...);
  }

  M& module() { return module_; }
  const M& module() const { return module_; }

  Explanation explain() const { return cache().explain(); }
  /// Forgets every path, as is needed after a change that no guard covers.
  void clear() { cache().clear(); }

 private:
  detail::jit::Cache& cache() const {
    if (!cache_) detail::raise("jit: it was moved from");
    return *cache_;
  }

  template <class... Arguments>
  auto call(const std::type_identity_t<Arguments>&... arguments) {
    detail::jit::InvocationOf<M, Arguments...> invocation{module_, arguments...};
    return invocation.result(cache().call(invocation));
  }

  Held module_;
  std::unique_ptr<detail::jit::Cache> cache_;
};

/// Wraps a module, a function or a lambda. One that has a name is borrowed and must outlive the result, and a temporary
/// is moved in. Either way that object stays the only home of the weights and the state.
template <class M>
auto jit(M&& module, JitOptions options = {}) {
  if constexpr (std::is_function_v<std::remove_reference_t<M>>) {
    return jit(&module, std::move(options));
  } else {
    detail::require_traceable<std::remove_cvref_t<M>>();
    return Jit<M>{static_cast<M&&>(module), detail::jit::make_cache(std::move(options))};
  }
}

}  // namespace wick
