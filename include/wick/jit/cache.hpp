// The paths that a `jit` has traced, and the choice among them.
#pragma once

#include <wick/jit/explanation.hpp>
#include <wick/jit/invocation.hpp>

namespace wick::detail::jit {

class Cache {
 public:
  WICK_DECL explicit Cache(JitOptions options);
  WICK_DECL Cache(Cache&& other) noexcept;
  WICK_DECL Cache& operator=(Cache&& other) noexcept;
  WICK_DECL ~Cache();

  /// The outputs of a program, or nothing after the invocation's `run_eagerly`.
  WICK_DECL Leaves call(Invocation& invocation);
  WICK_DECL Explanation explain() const;
  WICK_DECL void clear();

 private:
  class Paths;

  WICK_DECL Paths& paths() const;

  std::unique_ptr<Paths> paths_;
};

}  // namespace wick::detail::jit
