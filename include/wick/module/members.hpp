// The members of a module that hold a tensor: Parameter, Buffer, State and Attribute.
#pragma once

#include <wick/core/member_kind.hpp>
#include <wick/core/spec.hpp>
#include <wick/tensor/scalar_math.hpp>

namespace wick {

namespace detail {

template <class Dependent>
constexpr void refuse_const() {
  static_assert(!std::is_same_v<Dependent, Dependent>,
                "a State, Buffer or Parameter is assigned through const: remove the const from the method that assigns "
                "it, such as forward, and from the methods that call that one");
}

/// A tensor that has a place in a module tree. Assigning it changes its value, never its type.
class TensorMember : public Tensor {
 public:
  /// One that is not loaded.
  constexpr explicit TensorMember(const Type& type) : Tensor{{type, {}, 0, Kind::unloaded, Role::member}} {
    if (!is_valid(type.shape)) raise("a member's shape is negative or too large: ", type.shape);
  }
  /// With `start` as its type and its start value.
  constexpr explicit TensorMember(const Tensor& start) : has_start_{true} {
    if (!std::is_constant_evaluated()) real_content(start, {});
    content_ = content_of(start);
    content_.role = Role::member;
    keep_as_start(*this);
  }
  constexpr TensorMember(const TensorMember& other)
      : Tensor{other},
        start_{other.start_},
        start_elements_{other.start_elements_},
        has_start_{other.has_start_},
        is_frozen_{other.is_frozen_},
        slot_{other.slot_} {
    content_.role = Role::member;
  }
  // NOLINTNEXTLINE(cert-oop54-cpp, bugprone-unhandled-self-assignment): `Ref` handles it.
  constexpr TensorMember& operator=(const TensorMember& other) { return assign(other, false); }
  /// Outside a call this replaces the member, as in `layer = Layer{...}`, so the start value comes along.
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): under a trace it is an assignment, which may be refused.
  constexpr TensorMember& operator=(TensorMember&& other) { return assign(other, !is_in_call()); }
  constexpr TensorMember& operator=(detail::Input value) {
    assign_member(*value, value.where);
    if (content_.is_set_by_hand && !is_in_call()) content_.is_set_by_hand = !holds_start();
    return *this;
  }
  /// Sets every element.
  constexpr TensorMember& operator=(const std::convertible_to<Scalar> auto& value) {
    return *this = full(sizes(), value, dtype(), {});
  }
  // NOLINTBEGIN(misc-unconventional-assign-operator): these only give the cause, in place of a page of candidates.
  template <class Self = TensorMember>
  constexpr void operator=(detail::Input) const {
    refuse_const<Self>();
  }
  template <std::convertible_to<Scalar> Value>
  constexpr void operator=(const Value&) const {
    refuse_const<Value>();
  }
  // NOLINTEND(misc-unconventional-assign-operator)

  constexpr bool is_loaded() const { return content_.kind != Kind::unloaded; }

  // The library's own access, as free functions so that they stay out of the members' interface.

  /// The start value of every element, unless `has_start_tensor`.
  friend constexpr const Number& start_of(const TensorMember& member) { return member.start_; }
  friend constexpr bool has_start(const TensorMember& member) { return member.has_start_; }
  friend constexpr bool has_start_tensor(const TensorMember& member) { return bool{member.start_elements_}; }
  friend constexpr void set_start(TensorMember& member, const Number& start) { member.start_ = start; }
  friend Tensor start_value_of(const TensorMember& member) { return member.start_value(); }
  /// Makes the present value the start value.
  friend constexpr void keep_as_start(TensorMember& member) {
    Content& content = member.content_;
    content.is_set_by_hand = false;
    member.start_elements_ = content.cell;
    if (content.kind == Kind::filled) member.start_ = Number::from_element(content.fill, member.dtype());
  }
  /// Assigns the start value.
  friend void restart(TensorMember& member) {
    member.assign_member(member.start_value(), {});
    if (!context.is_dry) member.content_.is_set_by_hand = false;
  }
  /// Assigns a value that a method of the module computed, eagerly or in a program. That is no assignment by hand.
  friend void advance(TensorMember& member, const Tensor& value) {
    const bool is_set_by_hand = member.content_.is_set_by_hand;
    member.assign_member(value, {});
    member.content_.is_set_by_hand = is_set_by_hand;
  }
  /// The member's index in the tree being traced, which copies of it remember, or -1.
  friend constexpr int slot_of(const TensorMember& member) { return member.slot_; }
  /// Unlike an assignment, this is never recorded, and takes the start value too.
  friend constexpr void overwrite(TensorMember& member, const TensorMember& other) {
    member.content_ = other.content_;
    member.take_start(other);
    member.slot_ = other.slot_;
  }
  friend constexpr bool has_frozen_mark(const TensorMember& member) { return member.is_frozen_; }
  friend constexpr void set_frozen_mark(TensorMember& member, bool is_frozen) { member.is_frozen_ = is_frozen; }
  /// Makes `member` hold `content`, unseen by any tracer, and gives what it held.
  friend Content exchange_content(TensorMember& member, Content content) {
    content.role = Role::member;
    return std::exchange(member.content_, content);
  }
  /// Makes `member`, in the tracer's copy of a module, stand for slot `index`.
  friend constexpr void adopt(TensorMember& member, const Ref<Link>& link, int index) {
    member.content_.cell = Ref<Shared>::share(link.get());
    member.content_.id = member.slot_ = index;
    member.content_.kind = Kind::slot;
  }

 protected:
  constexpr void fill_with(const Number& start) {
    start_ = start;
    has_start_ = true;
    content_ = content_of(start_value());
    content_.role = Role::member;
  }

 private:
  constexpr Tensor start_value() const {
    if (std::is_constant_evaluated()) return full(content_.type.shape, start_, dtype());
    if (start_elements_) return Tensor{{content_.type, start_elements_, 0, Kind::real}};
    return make_filled(content_.type, start_);
  }

  constexpr bool holds_start() const {
    if (!has_start_) return false;
    if (content_.kind == Kind::filled) return !start_elements_ && content_.fill == start_.element(dtype());
    if (std::is_constant_evaluated() || content_.kind != Kind::real || is_storage_only(dtype())) return false;
    const std::size_t bytes = content_.type.bytes();
    const unsigned char* elements = content_.storage().data();
    if (bytes == 0) return true;
    if (start_elements_) return std::memcmp(elements, static_cast<Storage&>(*start_elements_).data(), bytes) == 0;
    // All are equal if each equals the next.
    const std::size_t size = size_of(dtype());
    return Number::read(elements, dtype()).element(dtype()) == start_.element(dtype()) &&
           std::memcmp(elements, elements + size, bytes - size) == 0;
  }

  constexpr TensorMember& assign(const TensorMember& other, bool replaces) {
    if (is_tracing() && content_.is_traced()) assign_member(other, {});
    else if (!std::is_constant_evaluated() && context.tracer) raise_at({"assign"}, stray_cause);
    else if (other.content_.is_traced()) assign_member(other, {});
    else if (std::is_constant_evaluated() || !context.is_dry) take(other, replaces);
    return *this;
  }

  /// Assigning a whole layer of another size goes through here, member by member, so the type may change.
  constexpr void take(const TensorMember& other, bool replaces) {
    const bool was_set_by_hand = content_.is_set_by_hand;
    replaces |= content_.type != other.content_.type;
    content_ = other.content_;
    if (replaces) take_start(other);
    else content_.is_set_by_hand = is_in_call() ? was_set_by_hand : !holds_start();
  }

  constexpr void take_start(const TensorMember& other) {
    start_ = other.start_;
    start_elements_ = other.start_elements_;
    has_start_ = other.has_start_;
  }

  Number start_;
  Ref<Shared> start_elements_;  ///< If there are any, they stand in for `start_`.
  bool has_start_ = false;
  bool is_frozen_ = false;
  int slot_ = -1;
};

template <MemberKind Which>
class TensorMemberOf : public TensorMember {
 public:
  static constexpr MemberKind wick_kind = Which;

  /// Of `f32` and the given sizes: `Parameter weight{10, 64};`.
  template <std::convertible_to<Size>... Sizes>
  constexpr TensorMemberOf(const Sizes&... sizes) : TensorMemberOf{Type{DType::f32, detail::Sizes{sizes...}.shape()}} {}
  constexpr explicit TensorMemberOf(const Shape& shape) : TensorMemberOf{Type{DType::f32, shape}} {}
  /// Of another element type, or with a value for every element: `State gain{spec<float, 1, 8>, 1.0};`.
  constexpr TensorMemberOf(const std::convertible_to<Spec> auto& spec) : TensorMemberOf{type_of(spec)} {}
  constexpr TensorMemberOf(const Spec& spec, Arithmetic auto start) : TensorMember{type_of(spec)} { fill_with(start); }
  /// With the type of a tensor, which is its start value: `State ramp{linspace(0, 1, 512)};`.
  constexpr explicit TensorMemberOf(const Tensor& start) : TensorMember{start} {}

  using TensorMember::operator=;

 private:
  constexpr explicit TensorMemberOf(const std::same_as<Type> auto& type) : TensorMember{type} {
    if constexpr (Which == MemberKind::state) fill_with({});
  }

  static constexpr Type type_of(const Spec& spec) {
    for (const Dimension& dimension : spec.dimensions.list)
      if (dimension.is_dynamic()) raise("a ", name_of(Which), " cannot have a dynamic dimension: ", dimension.name);
    return {spec.dtype, spec.shape()};
  }
};

template <class T>
concept ConstMember = std::is_const_v<T> && std::is_base_of_v<TensorMember, T>;

// clang-format off
template <ConstMember Member> constexpr void operator+=(Member&, const auto&) { refuse_const<Member>(); }
template <ConstMember Member> constexpr void operator-=(Member&, const auto&) { refuse_const<Member>(); }
template <ConstMember Member> constexpr void operator*=(Member&, const auto&) { refuse_const<Member>(); }
template <ConstMember Member> constexpr void operator/=(Member&, const auto&) { refuse_const<Member>(); }
// clang-format on

/// Sets the slot of an attribute. Under a trace that is recorded.
constexpr void assign_attribute(TensorMember& slot, const Number& value) {
  const bool is_traced = content_of(slot).is_traced() || (!std::is_constant_evaluated() && context.tracer);
  if (is_traced) slot = tensor_of(Scalar{value}, slot.dtype(), {});
  if (std::is_constant_evaluated() || !context.is_dry) set_start(slot, value);
}

/// What a slot holds, as a tensor.
inline Tensor read_slot(const TensorMember& slot, MemberKind kind) {
  if (kind == MemberKind::attribute && !content_of(slot).is_traced()) return start_value_of(slot);
  if (!content_of(slot).is_traced()) real_content(slot, {});
  return slot;
}

inline void write_slot(TensorMember& slot, MemberKind kind, const Tensor& value) {
  if (kind != MemberKind::attribute || content_of(slot).is_traced()) advance(slot, value);
  else if (!context.is_dry) set_start(slot, Number::read(value.view().data(), value.dtype()));
}

}  // namespace detail

/// A learned tensor, kept in checkpoints. It is only a shape until it is loaded or initialised.
struct Parameter : detail::TensorMemberOf<MemberKind::parameter> {
  using TensorMemberOf::TensorMemberOf;
  using TensorMemberOf::operator=;
};

/// A tensor that is kept in checkpoints but not learned. `forward` may assign it.
struct Buffer : detail::TensorMemberOf<MemberKind::buffer> {
  using TensorMemberOf::TensorMemberOf;
  using TensorMemberOf::operator=;
};

/// A tensor outside checkpoints that `forward` may assign. It starts at zero unless given a start value, and so does
/// every instance of a program, whatever calls the module has had. One that was assigned by hand cannot be compiled
/// until `keep_state` or `reset` has said where it starts.
struct State : detail::TensorMemberOf<MemberKind::state> {
  using TensorMemberOf::TensorMemberOf;
  using TensorMemberOf::operator=;
};

/// A bool, integer or real that is read when the program runs, so it can be set without compiling again. It converts
/// to a `Scalar`, and `forward` may assign it.
template <detail::Arithmetic T>
class Attribute {
 public:
  static constexpr MemberKind wick_kind = MemberKind::attribute;

  constexpr Attribute(T value = {}) : slot_{detail::Type{dtype}} { set_start(slot_, value); }
  constexpr Attribute(const Attribute&) = default;
  constexpr Attribute& operator=(const Attribute& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    return *this = is_traced() || other.is_traced() ? Scalar{other} : Scalar{start_of(other.slot_)};
  }
  constexpr Attribute& operator=(detail::Arithmetic auto value) { return *this = Scalar{value}; }
  constexpr Attribute& operator=(const Scalar& value) {
    if (value.is_symbolic()) slot_ = detail::tensor_of(value, dtype, {});
    else detail::assign_attribute(slot_, value.value<T>());
    return *this;
  }
  /// From a tensor of one element.
  constexpr Attribute& operator=(detail::Input value) { return *this = detail::scalar_of(*value, value.where); }

  constexpr operator Scalar() const {
    if (is_traced()) return detail::scalar_of(slot_, {});
    if (!std::is_constant_evaluated() && detail::context.tracer) detail::raise_at({}, detail::stray_cause);
    return start_of(slot_);
  }
  /// The number. Under tracing that is an error, since it would be baked into the graph.
  constexpr T value(detail::Location where = detail::here()) const { return Scalar{*this}.value<T>(where); }
  constexpr explicit operator bool() const { return value({}) != T{}; }

  constexpr Attribute& operator+=(const Scalar& other) { return *this = Scalar{*this} + other; }
  constexpr Attribute& operator-=(const Scalar& other) { return *this = Scalar{*this} - other; }
  constexpr Attribute& operator*=(const Scalar& other) { return *this = Scalar{*this} * other; }
  constexpr Attribute& operator/=(const Scalar& other) { return *this = Scalar{*this} / other; }
  constexpr Attribute& operator++() { return *this += 1; }
  constexpr Attribute& operator--() { return *this -= 1; }

  /// For the library: the slot in which the value is kept.
  friend constexpr detail::TensorMember& member_of(Attribute& attribute) { return attribute.slot_; }
  friend constexpr const detail::TensorMember& member_of(const Attribute& attribute) { return attribute.slot_; }

 private:
  static constexpr DType dtype = [] {
    if constexpr (Element<T>) return dtype_of<T>;
    else return std::is_floating_point_v<T> ? DType::f64 : DType::i64;
  }();

  constexpr bool is_traced() const { return detail::content_of(slot_).is_traced(); }

  detail::TensorMember slot_;  ///< Outside tracing it has no elements: the value is its start value.
};

}  // namespace wick
