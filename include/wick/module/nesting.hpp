// Arguments, results and carried values: flattening nested tensors and scalars into leaves, and unflattening them, as
// with a pytree. These leaves have nothing to do with a tracer's leaf modules.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/pair.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/string.hpp>
#include <boost/hana/tuple.hpp>

#include <wick/core/ranges.hpp>
#include <wick/module/kinds.hpp>

namespace wick::detail {

/// The layout of a nested value is the numbers that, with its C++ type, say how its tensors are put together. A vector
/// or an optional adds its length. So does a dictionary, and before each of its values the letters of the key.
///
/// A letter is written as its byte plus this, which no length reaches.
inline constexpr int layout_letter = 1 << 30;
inline constexpr int layout_key_end = layout_letter + 256;

template <class T>
inline constexpr bool is_array = false;
template <class T, std::size_t Length>
inline constexpr bool is_array<std::array<T, Length>> = true;

template <class T>
concept TensorLike = std::is_base_of_v<Tensor, T>;
template <class T>
concept ScalarLike = Arithmetic<T> || std::is_same_v<T, Scalar> || std::is_same_v<T, Size> || is_attribute<T>;
template <class T>
concept Vector = is_instance<T, std::vector>;
/// `std::map` or `std::unordered_map`, with strings or integers as keys.
template <class T>
concept Mapping = requires(T& map, const typename T::key_type& key) {
  { map[key] } -> std::same_as<typename T::mapped_type&>;
  requires std::same_as<typename T::key_type, std::string> || std::integral<typename T::key_type>;
};
/// A reflected struct that is no module.
template <class T>
concept Record = std::is_class_v<T> && !Module<T> && !TensorLike<T> && hana::Struct<T>::value;

template <class T>
inline constexpr std::size_t field_count = mp::mp_size<decltype(hana::accessors<T>())>::value;

/// Calls `function(name, field)` for each field of a record.
template <class T, class Function>
constexpr void for_each_field(T& record, Function function) {
  hana::for_each(hana::accessors<std::remove_const_t<T>>(),
                 [&](auto field) { function(hana::first(field).c_str(), hana::second(field)(record)); });
}

/// Calls `function(key_as_text, entry)` in the order of the keys, and gives `length` the dictionary's layout.
template <class T, class Length, class Function>
void for_each_entry(T& map, const Length& length, const Function& function) {
  Pool<decltype(&*map.begin())> entries;
  for (auto& entry : map) entries.push(&entry);
  ranges::sort(entries, [](const auto* a, const auto* b) { return a->first < b->first; });
  length(entries.size());
  for (auto* entry : entries) {
    Text key;
    if constexpr (String<typename T::key_type>) key << std::string_view{entry->first};
    else key << static_cast<i64>(entry->first);
    for (const char letter : key.view()) length(layout_letter + static_cast<unsigned char>(letter));
    length(layout_key_end);
    function(key.view(), *entry);
  }
}

template <template <class> class F, class T>
struct MapLeaves : F<T> {};
/// The nesting `T` with `F<Leaf>::type` in place of each leaf. A record counts as a leaf.
template <template <class> class F, class T>
using Mapped = typename MapLeaves<F, std::remove_cvref_t<T>>::type;

template <template <class> class F, template <class...> class Group, class... T>
  requires TupleLike<Group<T...>> || Optional<Group<T...>>
struct MapLeaves<F, Group<T...>> : std::type_identity<Group<Mapped<F, T>...>> {};
template <template <class> class F, class T, std::size_t Length>
struct MapLeaves<F, std::array<T, Length>> : std::type_identity<std::array<Mapped<F, T>, Length>> {};
template <template <class> class F, class T>
struct MapLeaves<F, std::vector<T>> : std::type_identity<std::vector<Mapped<F, T>>> {};
/// A dictionary whose values stay as they are keeps its comparison and its allocator.
template <template <class> class F, Mapping T>
struct MapLeaves<F, T>
    : mp::mp_if<std::is_same<typename T::mapped_type, Mapped<F, typename T::mapped_type>>, std::type_identity<T>,
                mp::mp_defer<mp::mp_assign, T, mp::mp_list<typename T::key_type, Mapped<F, typename T::mapped_type>>>> {
};

template <class T>
struct PlainLeaf : std::conditional<TensorLike<T>, Tensor, std::conditional_t<is_attribute<T>, Scalar, T>> {};
/// `T` with each member replaced by its value, so that `std::tuple{h, c}` of states is a tuple of tensors.
template <class T>
using Plain = Mapped<PlainLeaf, T>;

/// Whether `test(std::type_identity<Leaf>{})` holds for each leaf type of a nesting, or of an `mp_list` of them. A
/// record counts as a leaf.
template <class T, class Test>
constexpr bool all_leaf_types([[maybe_unused]] const Test& test) {
  if constexpr (Optional<T> || Vector<T> || is_array<T>) return all_leaf_types<typename T::value_type>(test);
  else if constexpr (Mapping<T>) return all_leaf_types<typename T::mapped_type>(test);
  else if constexpr (TupleLike<T> || is_instance<T, mp::mp_list>)
    return [&]<class... Parts>(mp::mp_list<Parts...>) {
      return (all_leaf_types<Parts>(test) && ...);
    }(mp::mp_rename<T, mp::mp_list>{});
  else return test(std::type_identity<T>{});
}

/// True for nothing, and for tensors and scalars in any nesting.
template <class T>
constexpr bool is_nesting() {
  return all_leaf_types<T>([]<class Leaf>(std::type_identity<Leaf>) {
    return std::is_void_v<Leaf> || std::is_same_v<Leaf, Tensor> || (ScalarLike<Leaf> && !is_attribute<Leaf>) ||
           Record<Leaf>;
  });
}

struct IgnoreLayout {
  constexpr void operator()(int /*number*/) const {}
};

/// Types whose parts have a position, a key or a name.
template <class T>
concept HasParts = Vector<T> || is_array<T> || Mapping<T> || TupleLike<T> || Record<T>;

/// Calls `function(name, part)` on each part in order, and `length` with each number of this level's layout.
template <class T, class Function, class Length = IgnoreLayout, class Bare = std::remove_const_t<T>>
constexpr void for_each_part(T& value, const Function& function, [[maybe_unused]] const Length& length = {}) {
  [[maybe_unused]] int index = 0;
  if constexpr (Vector<Bare> || is_array<Bare>) {
    if constexpr (Vector<Bare>) length(static_cast<int>(value.size()));
    for (const typename T::value_type& element : value) function(index++, owned_by<T>(element));
  } else if constexpr (Mapping<Bare>) {
    for_each_entry(value, length, [&](std::string_view key, auto& entry) { function(key, entry.second); });
  } else if constexpr (TupleLike<Bare>) {
    std::apply([&](auto&... elements) { (function(index++, elements), ...); }, value);
  } else {
    for_each_field(value, function);
  }
}

/// Calls `leaf` on each tensor and scalar in order, and `length` with each number of the layout. A leaf is const if
/// `value` is.
template <class T, class Leaf, class Length = IgnoreLayout, class Bare = std::remove_cvref_t<T>>
constexpr void for_each_leaf(T&& value, const Leaf& leaf, const Length& length = {}) {
  if constexpr (std::is_same_v<Bare, std::nullopt_t>) {
    length(0);
  } else if constexpr (Optional<Bare>) {
    length(value ? 1 : 0);
    if (value) for_each_leaf(*value, leaf, length);
  } else if constexpr (!TensorLike<Bare> && HasParts<Bare>) {
    for_each_part(value, [&](auto, auto& part) { for_each_leaf(part, leaf, length); }, length);
  } else {
    leaf(value);
  }
}

/// A flattened value. The layout and the C++ type together say how to unflatten it.
struct Leaves {
  Pool<Tensor> tensors;
  Pool<int> layout;

  template <class T>
  constexpr Leaves& add(const T& value, Location where = {}) {
    const auto add_leaf = [&]<class Leaf>(const Leaf& leaf) {
      constexpr bool is_native = std::is_base_of_v<AnyOpaque, Leaf>;
      static_assert(!is_native, "an argument or a result cannot hold a native object: keep it as a member");
      static_assert(is_native || !Module<Leaf>, "an argument or a result cannot hold a module: keep it as a member");
      static_assert(TensorLike<Leaf> || ScalarLike<Leaf> || is_native || Module<Leaf>,
                    "arguments and results are tensors and scalars, in any nesting of std::tuple, pair, array, vector, "
                    "optional, map, unordered_map and BOOST_HANA_DEFINE_STRUCT");
      if constexpr (TensorLike<Leaf>) tensors.push(leaf);
      else if constexpr (ScalarLike<Leaf>) tensors.push(tensor_of(Scalar{leaf}, Scalar{leaf}.dtype(), where));
    };
    for_each_leaf(value, add_leaf, [&](int length) { layout.push(length); });
    return *this;
  }
};

/// The leaves of what `function()` returns, which may be nothing.
template <class Function>
constexpr Leaves leaves_of_call(const Function& function) {
  Leaves leaves;
  if constexpr (std::is_void_v<decltype(function())>) function();
  else leaves.add(function());
  return leaves;
}

/// Unflattens leaves into a value of a given type.
class LeafReader {
 public:
  constexpr explicit LeafReader(const Leaves& leaves, Location where = {}) : leaves_{leaves}, where_{where} {}

  /// False if the types read so far did not use the leaves up exactly.
  constexpr bool fits() const {
    return next_tensor_ == leaves_.tensors.size() && next_length_ == leaves_.layout.size() && !is_misread_;
  }

  template <class T>
  constexpr T read() {
    if constexpr (std::is_void_v<T>) {
      return;
    } else if constexpr (std::is_same_v<T, Tensor>) {
      if (next_tensor_++ >= leaves_.tensors.size()) return Tensor{};
      return leaves_.tensors[next_tensor_ - 1];
    } else if constexpr (ScalarLike<T>) {
      return read_scalar<T>();
    } else if constexpr (Optional<T>) {
      if (read_length() == 0) return T{};
      return T{read<typename T::value_type>()};
    } else if constexpr (Vector<T> || is_array<T>) {
      T list{};
      if constexpr (Vector<T>) list.resize(static_cast<std::size_t>(read_length()));
      for (auto&& element : list) element = read<typename T::value_type>();
      return list;
    } else if constexpr (Mapping<T>) {
      T map;
      for (int count = read_length(); count > 0 && !is_misread_; --count) {
        const auto key = read_key<typename T::key_type>();
        map[key] = read<typename T::mapped_type>();
      }
      return map;
    } else if constexpr (TupleLike<T>) {
      // Braces read the elements from left to right.
      return [this]<class... Elements>(mp::mp_list<Elements...>) {
        return T{this->read<Elements>()...};
      }(mp::mp_rename<T, mp::mp_list>{});
    } else {
      static_assert(Record<T>, "this type cannot be an argument, a result or a carried value");
      T record{};
      for_each_field(record, [this]<class Field>(const char*, Field& field) { field = this->read<Field>(); });
      return record;
    }
  }

 private:
  constexpr int read_number() { return next_length_++ < leaves_.layout.size() ? leaves_.layout[next_length_ - 1] : 0; }

  constexpr int read_length() {
    const int length = read_number();
    is_misread_ |= length >= layout_letter;
    return is_misread_ ? 0 : length;
  }

  template <class Key>
  Key read_key() {
    std::string text;
    int number = read_number();
    for (; number >= layout_letter && number < layout_key_end; number = read_number())
      text += static_cast<char>(number - layout_letter);
    is_misread_ |= number != layout_key_end;
    if constexpr (String<Key>) {
      return text;
    } else {
      const i64 integer = std::strtoll(text.c_str(), nullptr, 10);
      is_misread_ |= Text{}.write(integer).view() != text;
      return static_cast<Key>(integer);
    }
  }

  template <class T>
  constexpr T read_scalar() {
    const auto leaf = read<Tensor>();
    if (!leaf.defined()) return T{};
    Scalar scalar = scalar_of(leaf, where_);
    if constexpr (std::is_same_v<T, Scalar>) return scalar;
    else return scalar.value<std::conditional_t<Arithmetic<T>, T, i64>>(where_);
  }

  const Leaves& leaves_;
  Location where_;
  int next_tensor_ = 0;
  int next_length_ = 0;
  bool is_misread_ = false;  ///< A key stands where the type has a length, or the other way round.
};

}  // namespace wick::detail
