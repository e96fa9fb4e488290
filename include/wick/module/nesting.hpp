// Arguments, results and carried values: tensors and scalars in any nesting, taken apart and put together again.
#pragma once

#include <algorithm>
#include <charconv>
#include <string>

#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/pair.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/string.hpp>
#include <boost/hana/tuple.hpp>

#include <wick/core/layout.hpp>
#include <wick/module/kinds.hpp>

namespace wick::detail {

namespace hana = boost::hana;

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

/// Calls `function(name, field)` for each field of a record.
template <class T, class Function>
constexpr void for_each_field(T& record, Function function) {
  hana::for_each(hana::accessors<std::remove_const_t<T>>(),
                 [&](auto field) { function(hana::first(field).c_str(), hana::second(field)(record)); });
}

/// Calls `function(key_as_text, entry)` in the order of the keys, and gives `length` the dictionary's layout.
template <Mapping T, class Length, class Function>
void for_each_entry(const T& map, const Length& length, const Function& function) {
  Pool<const typename T::value_type*> entries;
  for (const auto& entry : map) entries.push(&entry);
  std::sort(entries.begin(), entries.end(), [](const auto* a, const auto* b) { return a->first < b->first; });
  length(entries.size());
  for (const auto* entry : entries) {
    Text key;
    if constexpr (String<typename T::key_type>) key << std::string_view{entry->first};
    else key << static_cast<i64>(entry->first);
    for (const char letter : key.view()) length(layout_letter + static_cast<unsigned char>(letter));
    length(layout_key_end);
    function(key.view(), *entry);
  }
}

/// The same kind of dictionary, with other values.
template <class T, class Value>
using WithValues = typename mp::mp_if<std::is_same<typename T::mapped_type, Value>, std::type_identity<T>,
                                      mp::mp_defer<mp::mp_assign, T, mp::mp_list<typename T::key_type, Value>>>::type;

template <class T>
struct PlainType {
  using type = std::conditional_t<TensorLike<T>, Tensor, std::conditional_t<is_attribute<T>, Scalar, T>>;
};

/// `T` with each member replaced by its value, so that `std::tuple{h, c}` of states is a tuple of tensors.
template <class T>
using Plain = typename PlainType<std::remove_cvref_t<T>>::type;

template <class... T>
struct PlainType<std::tuple<T...>> : std::type_identity<std::tuple<Plain<T>...>> {};
template <class First, class Second>
struct PlainType<std::pair<First, Second>> : std::type_identity<std::pair<Plain<First>, Plain<Second>>> {};
template <class T, std::size_t Length>
struct PlainType<std::array<T, Length>> : std::type_identity<std::array<Plain<T>, Length>> {};
template <class T>
struct PlainType<std::vector<T>> : std::type_identity<std::vector<Plain<T>>> {};
template <class T>
struct PlainType<std::optional<T>> : std::type_identity<std::optional<Plain<T>>> {};
template <Mapping T>
struct PlainType<T> : std::type_identity<WithValues<T, Plain<typename T::mapped_type>>> {};

/// True for nothing, and for tensors and scalars in any nesting.
template <class T>
constexpr bool is_nesting() {
  if constexpr (std::is_void_v<T> || std::is_same_v<T, Tensor> || (ScalarLike<T> && !is_attribute<T>)) return true;
  else if constexpr (Optional<T> || Vector<T> || is_array<T>) return is_nesting<typename T::value_type>();
  else if constexpr (Mapping<T>) return is_nesting<typename T::mapped_type>();
  else if constexpr (TupleLike<T>)
    return []<class... Parts>(mp::mp_list<Parts...>) {
      return (is_nesting<Parts>() && ...);
    }(mp::mp_rename<T, mp::mp_list>{});
  else return Record<T>;
}

/// Calls `leaf` on each tensor and scalar in order, and `length` with each number of the layout.
template <class T, class Leaf, class Length>
constexpr void for_each_leaf(const T& value, const Leaf& leaf, const Length& length) {
  if constexpr (TensorLike<T> || ScalarLike<T>) {
    leaf(value);
  } else if constexpr (std::is_same_v<T, std::nullopt_t>) {
    length(0);
  } else if constexpr (Optional<T>) {
    length(value ? 1 : 0);
    if (value) for_each_leaf(*value, leaf, length);
  } else if constexpr (Vector<T> || is_array<T>) {
    if constexpr (Vector<T>) length(static_cast<int>(value.size()));
    for (const typename T::value_type& element : value) for_each_leaf(element, leaf, length);
  } else if constexpr (Mapping<T>) {
    for_each_entry(value, length,
                   [&](std::string_view, const auto& entry) { for_each_leaf(entry.second, leaf, length); });
  } else if constexpr (TupleLike<T>) {
    std::apply([&](const auto&... elements) { (for_each_leaf(elements, leaf, length), ...); }, value);
  } else if constexpr (Record<T>) {
    for_each_field(value, [&](const char*, const auto& field) { for_each_leaf(field, leaf, length); });
  } else {
    leaf(value);
  }
}

/// A nested value as a list. With the C++ type, the layout says how to put it together again.
struct Leaves {
  Pool<Tensor> tensors;
  Pool<int> layout;

  template <class T>
  constexpr Leaves& add(const T& value, Location where = {}) {
    for_each_leaf(value, [&](const auto& leaf) { add_leaf(leaf, where); }, [&](int length) { layout.push(length); });
    return *this;
  }

 private:
  template <class T>
  constexpr void add_leaf(const T& leaf, Location where) {
    constexpr bool is_native = requires { requires T::wick_kind == MemberKind::opaque; };
    static_assert(!is_native, "an argument or a result cannot hold a native object: keep it as a member");
    static_assert(is_native || !Module<T>, "an argument or a result cannot hold a module: keep it as a member");
    static_assert(TensorLike<T> || ScalarLike<T> || is_native || Module<T>,
                  "arguments and results are tensors and scalars, in any nesting of std::tuple, pair, array, vector, "
                  "optional, map, unordered_map and BOOST_HANA_DEFINE_STRUCT");
    if constexpr (TensorLike<T>) tensors.push(leaf);
    else if constexpr (ScalarLike<T>) tensors.push(tensor_of(Scalar{leaf}, Scalar{leaf}.dtype(), where));
  }
};

/// Puts a value of a given type together from leaves.
class LeafReader {
 public:
  constexpr explicit LeafReader(const Leaves& leaves, Location where = {}) : leaves_{leaves}, where_{where} {}

  /// False if the types read so far did not use the leaves up exactly.
  constexpr bool fits() const {
    return next_tensor_ == leaves_.tensors.size() && next_length_ == leaves_.layout.size() && !is_misread_;
  }

  template <class T>
  constexpr T read() {
    if constexpr (std::is_same_v<T, Tensor>) {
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
      i64 integer = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
      is_misread_ |= error != std::errc{} || end != text.data() + text.size();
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
