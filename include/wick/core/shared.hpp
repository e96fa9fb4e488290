// Reference counting that works in constant evaluation and, at run time, across threads.
#pragma once

#include <type_traits>

#include <wick/core/config.hpp>

namespace wick::detail {

/// The base of what a `Ref` points to. A new object has one reference.
///
/// In constant evaluation, g++ 12 destroys the result of `flag ? f(x) : g(x)` twice, which frees what it refers to.
/// So code that the compiler runs never gives the conditional operator a temporary that owns memory: it uses `if`.
class Shared {
 public:
  constexpr Shared() = default;
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  // g++ 12 cannot evaluate a defaulted virtual destructor, here or in a derived class.
  constexpr virtual ~Shared() {}  // NOLINT(modernize-use-equals-default)

#if !WICK_HAS_HEAP
  // A virtual destructor would otherwise refer to the global one.
  static constexpr void operator delete(void* /*object*/) noexcept {}
#endif

  constexpr void retain() {
    if (std::is_constant_evaluated()) ++references_;
    else __atomic_fetch_add(&references_, 1, __ATOMIC_RELAXED);
  }

  /// Drops a reference, and is true if it was the last.
  constexpr bool release() {
    return (std::is_constant_evaluated() ? --references_ : __atomic_sub_fetch(&references_, 1, __ATOMIC_ACQ_REL)) == 0;
  }

  /// From here on no release is the last, even one too many, and the caller deletes the object.
  constexpr void pin() { references_ = 1 << 30; }

  constexpr bool is_unique() const {
    return (std::is_constant_evaluated() ? references_ : __atomic_load_n(&references_, __ATOMIC_ACQUIRE)) == 1;
  }

 private:
  int references_ = 1;
};

template <class T>
class Ref {
 public:
  constexpr Ref() = default;
  /// Takes over the one reference of a new object.
  constexpr explicit Ref(T* fresh) : object_{fresh} {}
  constexpr Ref(const Ref& other) : object_{other.object_} {
    if (object_) object_->retain();
  }
  constexpr Ref(Ref&& other) noexcept : object_{other.object_} { other.object_ = nullptr; }
  constexpr Ref& operator=(const Ref& other) {  // NOLINT(bugprone-unhandled-self-assignment): it retains first.
    if (other.object_) other.object_->retain();
    return reset(other.object_);
  }
  constexpr Ref& operator=(Ref&& other) noexcept {
    T* object = other.object_;
    other.object_ = nullptr;
    return reset(object);
  }
  constexpr ~Ref() {
    if (object_ && object_->release()) destroy(object_);
  }

  /// A further reference to an object that is alive.
  static constexpr Ref share(T* object) {
    if (object) object->retain();
    return Ref{object};
  }

  constexpr T* get() const { return object_; }
  constexpr T* operator->() const { return object_; }
  constexpr T& operator*() const { return *object_; }
  constexpr explicit operator bool() const { return object_ != nullptr; }

 private:
  WICK_CALLS_VIRTUAL static constexpr void destroy(T* object) { delete object; }

  constexpr Ref& reset(T* object) {
    T* previous = object_;
    object_ = object;
    if (previous && previous->release()) destroy(previous);
    return *this;
  }

  T* object_ = nullptr;
};

}  // namespace wick::detail
