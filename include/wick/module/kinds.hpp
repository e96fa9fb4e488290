// A member's C++ type decides what it is, and what its children are.
#pragma once

#include <concepts>
#include <iterator>
#include <span>
#include <tuple>

#include <wick/core/error.hpp>
#include <wick/core/member_kind.hpp>
#include <wick/module/aggregate.hpp>
#include <wick/module/items.hpp>
#include <wick/module/members.hpp>

namespace wick {

class Random;

namespace detail {

class AnyOpaque;
class TreeBuilder;
struct PathStep;

/// A member whose contents are known only at run time: a scripted module, an interface, a program. It has what the
/// visitors would do by reflection as virtual functions.
class ErasedMember {
 public:
  virtual void add_to(TreeBuilder& builder, const PathStep& step) const = 0;
  virtual void set_training(bool /*mode*/) {}
  virtual void initialize_weights(Random& /*random*/) {}
  /// Resets the state that has no slot in the tree.
  virtual void reset_contents() {}
  /// Seeds the generators that have no slots in the tree.
  virtual void seed_contents(std::uint64_t /*seed*/) {}
  /// Null unless the member is a native object.
  virtual AnyOpaque* opaque() { return nullptr; }

  /// Makes every use an error, in the copy of a module that answers a program's host calls.
  friend void withhold(ErasedMember& member) { member.is_withheld_ = true; }
  friend void require_reachable(const ErasedMember& member, const char* use = "call an Interface or a ProgramModule") {
    if (member.is_withheld_) raise("a host method cannot ", use, ": call that from traced code, and pass the result");
  }

  /// Whether it was constructed during that trace, perhaps in the very place of the member that the trace began with.
  friend bool was_made_in(const ErasedMember& member, const Handler& tracer) { return member.maker_ == &tracer; }

 protected:
  ErasedMember() = default;
  ErasedMember(const ErasedMember& other) : is_withheld_{other.is_withheld_} {}
  ErasedMember& operator=(const ErasedMember& other) {  // NOLINT(bugprone-unhandled-self-assignment): one flag.
    is_withheld_ = other.is_withheld_;
    return *this;
  }
  ~ErasedMember() = default;

 private:
  bool is_withheld_ = false;
  const Handler* maker_ = context.tracer;
};

/// For an erased member's assignment, which is an error in a trace and does nothing in a dry run.
inline bool may_assign(const char* member) {
  if (context.tracer) raise_at({"assign"}, Text{}.write(member, " cannot be assigned while it is being traced").view());
  return !context.is_dry;
}

template <class T>
concept Erased = std::derived_from<T, ErasedMember>;

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_attribute = false;
template <class T>
inline constexpr bool is_attribute<Attribute<T>> = true;

template <class T>
concept Optional = is_instance<T, std::optional>;
template <class T>
concept TupleLike = is_instance<T, std::tuple> || is_instance<T, std::pair>;
template <class T>
concept String = std::is_convertible_v<const T&, std::string_view> && !std::is_null_pointer_v<T>;
template <class T>
concept FunctionPointer = std::is_pointer_v<T> && std::is_function_v<std::remove_pointer_t<T>>;
template <class T>
concept ConstantLeaf = Arithmetic<T> || std::is_enum_v<T> || String<T> || FunctionPointer<T> ||
                       std::is_same_v<T, Size> || std::is_same_v<T, Integer>;

// These need only <iterator>, where their namesakes in `std::ranges` need a header that takes far longer to parse.
template <class T>
concept Iterable = requires(T& range) { std::ranges::begin(range) != std::ranges::end(range); };
template <class T>
using IteratorOf = decltype(std::ranges::begin(std::declval<T&>()));
template <class T>
using ElementOf = std::iter_value_t<IteratorOf<T>>;

/// A range that owns its elements. A view's would be the user's own objects, which the tracer must not touch.
template <class T>
concept Container = !Module<T> && Iterable<T> && std::input_iterator<IteratorOf<T>> && !String<T> &&
                    !std::ranges::enable_view<T> && !is_instance<T, std::initializer_list>;
template <class T>
concept Dictionary = Container<T> && String<std::remove_const_t<typename ElementOf<T>::first_type>>;

template <class Owner, class T>
using ConstLike = std::conditional_t<std::is_const_v<Owner>, const T, T>;

/// An element is as const as the container that owns it, even if that has only const iterators.
template <class Owner, class T>
constexpr ConstLike<Owner, T>& owned_by(const T& element) {
  return const_cast<ConstLike<Owner, T>&>(element);
}

/// A constant that is a number, an enum or a size.
template <class T>
constexpr Number as_number(const T& constant) {
  if constexpr (Arithmetic<T>) return constant;
  else if constexpr (std::is_same_v<T, Size>) return word_of(constant);
  else return static_cast<i64>(constant);
}

/// What an empty optional is visited as.
struct None {
  static constexpr MemberKind wick_kind = MemberKind::none;
};

/// A module of the library that is nothing but a container. Its children take no step of their own in a path.
template <class T>
concept Transparent = Module<T> && requires(const T& module) { module.wick_children(); };
template <class T>
using ChildrenOf = std::remove_cvref_t<decltype(std::declval<const T&>().wick_children())>;
/// A `Sequential`, or a class derived from one.
template <class T>
concept Sequence = Transparent<T> && TupleLike<ChildrenOf<T>>;

/// A member that names its own children, which become those of the module that holds it: `weight_ih_l1_reverse`.
/// Its static `wick_splice(member, visitor)` calls `visit_child` for each.
template <class T>
concept Spliced = requires { typename T::wick_spliced; };

inline constexpr auto no_kind = static_cast<MemberKind>(member_kind_count);

template <class T>
constexpr bool is_constant();

/// A struct without WICK_MODULE that holds nothing but constants. Like a tuple, it is a list of its fields.
template <class T>
concept ConstantStruct = std::is_aggregate_v<T> && !Module<T> && !Iterable<T> && !String<T> && !Spliced<T> &&
                         !std::is_empty_v<T> && PlainStruct<T> && is_constant<AggregateFields<T>>();

/// The kind of a member of type `T`, looking through an optional. It is `no_kind` if `T` cannot be a member.
template <class T>
constexpr MemberKind kind_of() {
  if constexpr (std::is_const_v<T>) {
    constexpr MemberKind kind = kind_of<std::remove_const_t<T>>();
    return kind == MemberKind::constant || ConstantStruct<std::remove_const_t<T>> ? kind : no_kind;
  } else if constexpr (Module<T>) {
    return MemberKind::module;
  } else if constexpr (std::is_same_v<T, Parameter> || std::is_same_v<T, Buffer> || std::is_same_v<T, State> ||
                       is_attribute<T> || std::is_same_v<T, None> || Erased<T>) {
    return T::wick_kind;
  } else if constexpr (ConstantLeaf<T>) {
    return MemberKind::constant;
  } else if constexpr (Optional<T>) {
    return kind_of<typename T::value_type>();
  } else if constexpr (Spliced<T>) {
    return MemberKind::dict;
  } else if constexpr (Dictionary<T>) {
    return kind_of<typename ElementOf<T>::second_type>() != no_kind ? MemberKind::dict : no_kind;
  } else if constexpr (Container<T>) {
    return kind_of<ElementOf<T>>() != no_kind ? MemberKind::list : no_kind;
  } else if constexpr (TupleLike<T>) {
    return []<class... Elements>(mp::mp_list<Elements...>) {
      return ((kind_of<Elements>() != no_kind) && ...) ? MemberKind::list : no_kind;
    }(mp::mp_rename<T, mp::mp_list>{});
  } else {
    return ConstantStruct<T> ? MemberKind::list : no_kind;
  }
}

/// True for a constant, and for any nesting or `mp_list` of constants.
template <class T>
constexpr bool is_constant() {
  if constexpr (Module<T>) {
    return false;
  } else if constexpr (Optional<T>) {
    return is_constant<std::remove_const_t<typename T::value_type>>();
  } else if constexpr (Dictionary<T>) {
    return is_constant<typename ElementOf<T>::second_type>();
  } else if constexpr (Container<T>) {
    return is_constant<ElementOf<T>>();
  } else if constexpr (TupleLike<T> || is_instance<T, mp::mp_list>) {
    return []<class... Parts>(mp::mp_list<Parts...>) {
      return (is_constant<std::remove_const_t<Parts>>() && ...);
    }(mp::mp_rename<T, mp::mp_list>{});
  } else {
    return kind_of<T>() == MemberKind::constant || ConstantStruct<T>;
  }
}

template <class T>
inline constexpr bool is_member_type = kind_of<T>() != no_kind;

/// One step of a path: a position, or a literal name followed by a key. A tree keeps its own copy of the key, so a name
/// that is made at run time goes there.
struct PathStep {
  const char* name = "";
  int position = -1;
  std::string_view key{};
};

template <class Visitor, class T, class Bare = std::remove_const_t<T>>
constexpr void visit_child(Visitor& visitor, const PathStep& step, T& child) {
  if constexpr (Optional<Bare>) {
    const None none;
    child ? visit_child(visitor, step, *child) : visitor(step, none);
  } else if constexpr (Spliced<Bare>) {
    Bare::wick_splice(child, visitor);
  } else if constexpr (is_member_type<Bare>) {
    visitor(step, child);
  }
}

template <class Visitor, class M, class... Fields>
constexpr void visit_fields([[maybe_unused]] Visitor& visitor, [[maybe_unused]] M& module, mp::mp_list<Fields...>) {
  (detail::visit_child(visitor, {Fields::name.letters}, module.*Fields::pointer), ...);
}

/// Calls `visitor(step, child)` for each child of a module, list or dictionary, in order. A child is const if its
/// parent is, and so is each field of a plain struct. Every walk over a module is a visitor that calls this again.
template <class Visitor, class T, class Bare = std::remove_const_t<T>>
constexpr void for_each_child(T& parent, Visitor& visitor) {
  [[maybe_unused]] int position = 0;
  if constexpr (Module<Bare>) {
    if constexpr (Transparent<Bare>) for_each_child(parent.wick_children(), visitor);
    detail::visit_fields(visitor, parent, Items<Bare, ItemKind::field>{});
  } else if constexpr (TupleLike<Bare>) {
    std::apply([&](auto&... children) { (visit_child(visitor, {.position = position++}, children), ...); }, parent);
  } else if constexpr (Dictionary<Bare>) {
    for (const auto& [key, child] : parent) visit_child(visitor, {.key = key}, owned_by<T>(child));
  } else if constexpr (Container<Bare>) {
    for (const ElementOf<Bare>& child : parent) visit_child(visitor, {.position = position++}, owned_by<T>(child));
  } else if constexpr (ConstantStruct<Bare>) {
    const auto visit = [&](const auto&... fields) { (visit_child(visitor, {.position = position++}, fields), ...); };
    detail::apply_to_fields(parent, visit, AggregateSize<Bare>{});
  }
}

}  // namespace detail
}  // namespace wick
