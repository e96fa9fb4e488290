// Tracked: a value outside the module that `jit` guards when it is read, and writes again after every call.
#pragma once

#include <memory>

#include <wick/jit/capture.hpp>
#include <wick/tensor/operators.hpp>

namespace wick {
namespace detail::jit {

/// True if a `T` is seen to hold something that may be symbolic, and so could outlive its trace.
template <class T>
inline constexpr bool may_be_symbolic =
    std::is_base_of_v<Tensor, T> || std::is_same_v<T, Scalar> || std::is_same_v<T, Size>;
template <template <class...> class Container, class... Items>
inline constexpr bool may_be_symbolic<Container<Items...>> = (may_be_symbolic<Items> || ...);
template <class Item, std::size_t Length>
inline constexpr bool may_be_symbolic<std::array<Item, Length>> = may_be_symbolic<Item>;

template <class T>
bool is_same_value(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, Tensor>) {
    const Content& x = content_of(a);
    const Content& y = content_of(b);
    return x.cell.get() == y.cell.get() && x.type == y.type && x.kind == y.kind && x.fill == y.fill;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return Number{a} == Number{b};  // By bits: a NaN is itself, and -0 is not 0.
  } else {
    return a == b;
  }
}

template <class T>
std::string describe_tracked(const T& value, Location where) {
  Text cause;
  cause << "a Tracked value is ";
  if constexpr (Arithmetic<T>) cause << Number{value};
  else if constexpr (std::is_same_v<T, std::string>) cause.write('"', std::string_view{value}, '"');
  else cause << "as it was";
  return error_text({}, {}, cause.view(), where);
}

}  // namespace detail::jit

/// Holds a `Tensor`, or a value with `==`. Copies refer to the same value, so one may be captured by value or be an
/// ignored member. Outside a trace it is a plain variable, for one thread at a time.
template <class T>
class Tracked {
  using Capture = detail::jit::Capture<>;

  static constexpr bool is_tensor = std::is_same_v<T, Tensor>;
  static_assert(is_tensor || (std::equality_comparable<T> && !detail::jit::may_be_symbolic<T>),
                "a Tracked holds one Tensor, or a value that has == and holds no Tensor, Scalar or Size");

 public:
  Tracked() : Tracked{T{}} {}
  explicit Tracked(T value) : cell_{std::make_shared<T>(std::move(value))} {}
  Tracked(const Tracked&) = default;

  /// Under `jit` this is a guard, unless the call has assigned the value before.
  T get(detail::Location where = detail::here()) const {
    Capture* capture = Capture::current();
    if (!capture) return *cell_;
    if (capture->has_called_out()) capture->force_break("a Tracked value is read after a host or native call", where);
    auto& local = capture->note<Local>(cell_);
    if (!local.value) {
      // One that is gone may have left its address to another, so that fails the guard too.
      capture->add_guard(detail::jit::describe_tracked(*cell_, where), [weak = std::weak_ptr{cell_}, seen = *cell_] {
        const std::shared_ptr<T> cell = weak.lock();
        return cell && detail::jit::is_same_value(*cell, seen);
      });
      local.value = *cell_;
    }
    T value = *local.value;
    for (const auto& [change, operand] : std::exchange(local.changes, {})) change(value, operand);
    return *(local.value = value);
  }
  operator T() const { return get({}); }

  // NOLINTNEXTLINE(cert-oop54-cpp, bugprone-unhandled-self-assignment): it assigns a copy of the value.
  Tracked& operator=(const Tracked& other) { return *this = other.get({}); }
  Tracked& operator=(const T& value) { return write(&assign, value); }

  // These need no guard, so a counter does not cause a compilation for each count.
  Tracked& operator+=(const T& value) {
    return write([](T& target, const T& operand) { target += operand; }, value);
  }
  Tracked& operator-=(const T& value) {
    return write([](T& target, const T& operand) { target -= operand; }, value);
  }
  Tracked& operator++() { return *this += T{1}; }
  Tracked& operator--() { return *this -= T{1}; }

 private:
  using Change = void (*)(T& target, const T& operand);

  /// The value as one trace sees it.
  struct Local final : detail::Shared {
    std::shared_ptr<T> cell;
    std::optional<T> value;
    std::vector<std::pair<Change, T>> changes;  ///< Made since, and not yet applied to `value`.

    explicit Local(std::shared_ptr<T> owner) : cell{std::move(owner)} {}
  };

  static void assign(T& target, const T& operand) { target = operand; }

  Tracked& write(Change change, const T& operand) {
    Capture* capture = Capture::current();
    if (capture) record(*capture, change, operand);
    else if (detail::context.tracer)
      detail::raise_at({"assign"},
                       "only wick::jit can write a Tracked value again; keep it in a State or an Attribute");
    else if (!detail::context.is_dry) change(*cell_, operand);
    return *this;
  }

  void record(Capture& capture, Change change, const T& operand) {
    if constexpr (is_tensor)
      capture.defer({&operand, 1}, [cell = cell_, change](const Tensor* real) { change(*cell, *real); });
    else capture.defer({}, [cell = cell_, change, operand](const Tensor*) { change(*cell, operand); });
    auto& local = capture.note<Local>(cell_);
    if (change == &assign) {
      local.value = operand;
      local.changes.clear();
    } else {
      local.changes.emplace_back(change, operand);
    }
  }

  std::shared_ptr<T> cell_;
};

}  // namespace wick
