// How a call of a module learns that an `Intercepted` above it wants the call for an adapter.
//
// The call knows its arguments' types but not the adapter's, so the two meet at a class that names only the signature.
#pragma once

#include <wick/module/nesting.hpp>

namespace wick::detail {

struct Redirect {};

template <class Result, class... Parameters>
class RedirectOf : public Redirect {
 public:
  virtual Result call(const Parameters&... arguments) = 0;

 protected:
  ~RedirectOf() = default;
};

template <class Result, class M, class... Arguments>
using RedirectFor = mp::mp_apply<
    RedirectOf,
    mp::mp_push_front<typename GivenParameters<M, typename PlainLeaf<std::decay_t<Arguments>>::type...>::type, Result>>;

struct Callee {
  const void* address = nullptr;
  std::uint64_t class_id = 0;
  const TensorMember* first_slot = nullptr;
};

/// A call of an `Intercepted` that is under way.
class Interception {
 public:
  /// Null if the module is to run as it is. Otherwise it is the `RedirectOf` whose `type_id` is `signature`.
  constexpr virtual Redirect* redirect(const Callee& callee, std::uint64_t signature) = 0;
  /// True while an adapter runs.
  constexpr virtual bool is_in_adapter() const = 0;

 protected:
  constexpr ~Interception() = default;
};

}  // namespace wick::detail
