// Something that is made on first use, by whichever thread comes first.
#pragma once

#include <wick/core/shared.hpp>

namespace wick::detail::runtime {

class MadeOnce {
 public:
  MadeOnce() = default;
  MadeOnce(const MadeOnce&) = delete;
  MadeOnce& operator=(const MadeOnce&) = delete;
  ~MadeOnce() { const Ref<Shared> last{object_}; }

  /// `make` gives a `Ref<Shared>`. Threads that race may each call it, and all get the same object.
  template <class Make>
  const Shared& get(Make make) const {
    Shared* known = __atomic_load_n(&object_, __ATOMIC_ACQUIRE);
    if (known) return *known;
    const Ref<Shared> fresh = make();
    if (!__atomic_compare_exchange_n(&object_, &known, fresh.get(), false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      return *known;
    fresh->retain();
    return *fresh;
  }

 private:
  mutable Shared* object_ = nullptr;
};

}  // namespace wick::detail::runtime
