// How the arguments of a wrapped function become an operator's flat operands and attributes, and come back.
//
// Tensors are operands and numbers are attributes, both in the order written. An optional adds a flag, and a list its
// length. The attributes of an absent optional are zeros, so that each attribute always has the same place.
#pragma once

#include <array>
#include <optional>
#include <tuple>
#include <utility>

#include <wick/core/view.hpp>
#include <wick/kernels/kernel.hpp>
#include <wick/ops/operator.hpp>
#include <wick/ops/shape_rule.hpp>

namespace wick {

// Callers pass these. A program that only runs bytecode never needs their definitions.
class Size;
class Tensor;

namespace detail {

struct TensorList;

/// Consecutive operands, each made when it is asked for.
template <class Reader>
class OperandList {
 public:
  struct Iterator {
    const Reader* reader = nullptr;
    int index = 0;

    constexpr auto operator*() const { return reader->operand(index); }
    constexpr Iterator& operator++() {
      ++index;
      return *this;
    }
    friend constexpr bool operator==(const Iterator& a, const Iterator& b) { return a.index == b.index; }
  };

  constexpr OperandList(const Reader& reader, int first, int count) : reader_{&reader}, first_{first}, count_{count} {}

  constexpr int size() const { return count_; }
  constexpr bool empty() const { return count_ == 0; }
  constexpr auto operator[](int index) const {
    return index >= 0 && index < count_ ? reader_->operand(first_ + index) : reader_->missing(index, count_);
  }
  constexpr Iterator begin() const { return {reader_, first_}; }
  constexpr Iterator end() const { return {reader_, first_ + count_}; }

 private:
  const Reader* reader_;
  int first_;
  int count_;
};

/// Gives a shape rule its arguments. It trusts nothing but the count of attributes.
class RuleReader {
 public:
  constexpr RuleReader(const Rule& call, ShapeRule& rule) : call_{call}, rule_{rule} {}

  constexpr RuleType operand(int index) const { return RuleAccess::make_type(call_.input(index), rule_); }
  constexpr RuleType missing(int index, int count) const {
    rule_.require(false, "there is no tensor ", index, " in a list of ", count);
    return RuleAccess::make_type({}, rule_);
  }

  constexpr OperandList<RuleReader> operands(i64 count) {
    const bool fits = count >= 0 && count <= call_.input_count - operand_;
    require_counts(fits);
    const int taken = fits ? static_cast<int>(count) : 0;
    return {*this, std::exchange(operand_, operand_ + taken), taken};
  }
  constexpr i64 word() { return call_.attributes[attribute_++]; }
  constexpr void skip(int words) { attribute_ += words; }

  template <class T>
  constexpr RuleSize integer() {
    const i64 given = word();
    const RuleSize number =
        call_.is_symbolic(given) ? RuleAccess::make_size(given, rule_) : RuleAccess::make_size(0, rule_) + given;
    // A `Size` saturates, so its two ends may stand for other numbers.
    const RuleSize low = max(RuleSize{std::numeric_limits<T>::min()}, lowest_plain_size + 1);
    const RuleSize high = min(RuleSize{std::numeric_limits<T>::max()}, -lowest_plain_size - 1);
    if (!call_.is_symbolic(given))
      rule_.require(number >= low && number <= high, "an integer argument is not from ", low, " to ", high);
    return number;
  }

  constexpr void finish() const { require_counts(operand_ == call_.input_count); }

 private:
  constexpr void require_counts(bool agree) const {
    rule_.require(agree, "cannot take ", call_.input_count, " operands");
  }

  const Rule& call_;
  ShapeRule& rule_;
  int operand_ = 0;
  int attribute_ = 0;
};

/// Gives a kernel the arguments that a `RuleReader` has accepted.
class KernelReader {
 public:
  explicit KernelReader(const Task& task) : task_{task} {}

  View operand(int index) const { return {task_.data[index], task_.type(index).dtype, task_.shape(index)}; }
  static View missing(int, int) { return {}; }

  OperandList<KernelReader> operands(i64 count) {
    return {*this, std::exchange(operand_, operand_ + static_cast<int>(count)), static_cast<int>(count)};
  }
  i64 word() { return task_.attributes[attribute_++]; }
  void skip(int words) { attribute_ += words; }

  template <class T>
  T integer() {
    return static_cast<T>(word());
  }

 private:
  const Task& task_;
  int operand_ = 0;
  int attribute_ = 0;
};

}  // namespace detail

/// A list of tensors as a kernel sees it: `size()`, `empty()`, `[]` and iteration, each giving a `View`.
using Views = detail::OperandList<detail::KernelReader>;
/// The same list as a shape rule sees it, giving `RuleType`s.
using RuleTypes = detail::OperandList<detail::RuleReader>;

namespace detail {

template <AttributeKind... Kinds>
struct KindList {
  static constexpr int size = sizeof...(Kinds);

  template <AttributeKind... More>
  constexpr KindList<Kinds..., More...> operator+(KindList<More...>) const {
    return {};
  }
};

/// For a kernel's parameter `T`: what a caller passes, the attributes that it takes, and how to write and read it.
template <class T>
struct Codec {
  static_assert(sizeof(T) == 0,
                "a kernel takes View, Views, numbers, and tuples, arrays and optionals of them; then its Outputs");
};

template <>
struct Codec<View> {
  using Passed = Tensor;
  static constexpr KindList<> kinds{};
  static constexpr void write(auto& call, const Tensor& tensor) { call.operand(tensor); }
  static constexpr auto read(auto& reader) { return reader.operands(1)[0]; }
};

template <>
struct Codec<Views> {
  using Passed = TensorList;
  static constexpr KindList<AttributeKind::integer> kinds{};
  static constexpr void write(auto& call, const auto& list) {
    call.attribute(list.tensors.size());
    for (const Tensor& tensor : list.tensors) call.operand(tensor);
  }
  static constexpr auto read(auto& reader) { return reader.operands(reader.word()); }
};

template <>
struct Codec<bool> {
  using Passed = bool;
  static constexpr KindList<AttributeKind::flag> kinds{};
  static constexpr void write(auto& call, bool flag) { call.attribute(flag); }
  static constexpr bool read(auto& reader) { return reader.word() != 0; }
};

template <std::integral T>
struct Codec<T> {
  using Passed = Size;
  static constexpr KindList<AttributeKind::size> kinds{};
  static constexpr void write(auto& call, const Size& size) { call.attribute(size); }
  static constexpr auto read(auto& reader) { return reader.template integer<T>(); }
};

template <std::floating_point T>
struct Codec<T> {
  using Passed = double;
  static constexpr KindList<AttributeKind::real> kinds{};
  static constexpr void write(auto& call, double real) { call.attribute(real); }
  static constexpr T read(auto& reader) { return static_cast<T>(std::bit_cast<double>(reader.word())); }
};

template <class T>
struct Codec<std::optional<T>> {
  using Passed = std::optional<typename Codec<T>::Passed>;
  static constexpr auto kinds = KindList<AttributeKind::flag>{} + Codec<T>::kinds;
  static constexpr void write(auto& call, const auto& optional) {
    call.attribute(optional.has_value());
    if (optional) return Codec<T>::write(call, *optional);
    for (int index = 0; index < Codec<T>::kinds.size; ++index) call.attribute(0);
  }
  static constexpr auto read(auto& reader) {
    using Read = std::optional<decltype(Codec<T>::read(reader))>;
    if (reader.word() != 0) return Read{std::in_place, Codec<T>::read(reader)};
    reader.skip(Codec<T>::kinds.size);
    return Read{};
  }
};

template <class... Items>
struct Codec<std::tuple<Items...>> {
  using Passed = std::tuple<typename Codec<Items>::Passed...>;
  static constexpr auto kinds = (KindList<>{} + ... + Codec<Items>::kinds);
  static constexpr void write(auto& call, const auto& tuple) {
    std::apply([&](const auto&... items) { (Codec<Items>::write(call, items), ...); }, tuple);
  }
  static constexpr auto read(auto& reader) {
    return std::tuple<decltype(Codec<Items>::read(reader))...>{Codec<Items>::read(reader)...};
  }
};

template <class T, std::size_t Count>
struct Codec<std::array<T, Count>> {
  using Passed = std::array<typename Codec<T>::Passed, Count>;
  template <std::size_t... Index>
  static constexpr auto kinds_of(std::index_sequence<Index...>) {
    return (KindList<>{} + ... + (static_cast<void>(Index), Codec<T>::kinds));
  }
  template <std::size_t... Index>
  static constexpr auto read(auto& reader, std::index_sequence<Index...>) {
    return std::array<decltype(Codec<T>::read(reader)), Count>{(static_cast<void>(Index), Codec<T>::read(reader))...};
  }

  static constexpr auto kinds = kinds_of(std::make_index_sequence<Count>{});
  static constexpr void write(auto& call, const auto& array) {
    for (const auto& item : array) Codec<T>::write(call, item);
  }
  static constexpr auto read(auto& reader) { return read(reader, std::make_index_sequence<Count>{}); }
};

}  // namespace detail
}  // namespace wick
