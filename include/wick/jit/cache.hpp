// The paths that a `jit` has traced, and the choice among them.
#pragma once

#include <wick/jit/explanation.hpp>
#include <wick/jit/invocation.hpp>

namespace wick::detail::jit {

class Cache {
 public:
  virtual ~Cache() = default;

  /// The outputs of a program, or nothing after the invocation's `run_eagerly`.
  virtual Leaves call(Invocation& invocation) = 0;
  virtual Explanation explain() const = 0;
  virtual void clear() = 0;
};

WICK_LAZY_DECL std::unique_ptr<Cache> make_cache(JitOptions options);

}  // namespace wick::detail::jit
