// The saved state of a native object: the search for it, and its bytes. docs/file-format.md describes both.
#pragma once

#include <wick/core/list.hpp>
#include <wick/module/hana.hpp>
#include <wick/native/flat_state.hpp>

namespace wick::detail {

/// The first byte of each value. It lets a loader tell that a class has changed since the file was saved.
enum class StateTag : std::uint8_t { flag, integer, real, text, tensor, list, record };

inline constexpr int max_state_depth = 64;

template <class T>
concept HasStateMethods = requires(T& object) { object.set_state(object.get_state()); };

/// True also if `set_state` does not take what `get_state` gives.
template <class T>
concept NamesStateMethods = requires(T& object) {
  object.get_state();
  &T::set_state;
};

template <class T>
concept Reflected = std::is_class_v<T> && hana::Struct<T>::value;

template <class T>
concept FixedList = is_array<T> || std::is_bounded_array_v<T>;

/// A range of the user's own may hold more than its items.
template <class T>
concept StandardContainer =
    Container<T> && requires(const T& items) { items.size(); } && type_name<T>.view().starts_with("std::");

/// What the search finds in a `T`.
enum class StateForm : std::uint8_t { methods, flag, integer, real, text, tensor, fields, optional, tuple, list, none };

template <class T>
constexpr StateForm state_form() {
  if constexpr (HasStateMethods<T>) return StateForm::methods;
  else if constexpr (NamesStateMethods<T>) return StateForm::none;
  else if constexpr (std::is_same_v<T, bool>) return StateForm::flag;
  else if constexpr ((std::is_integral_v<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(i64))
    return StateForm::integer;
  else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) return StateForm::real;
  else if constexpr (std::is_same_v<T, std::string>) return StateForm::text;
  else if constexpr (TensorLike<T>) return StateForm::tensor;
  else if constexpr (Reflected<T>) return StateForm::fields;
  else if constexpr (Optional<T>) return StateForm::optional;
  else if constexpr (TupleLike<T>) return StateForm::tuple;
  else if constexpr (FixedList<T> || StandardContainer<T>) return StateForm::list;
  else return StateForm::none;
}

/// Where in an object the search is, for messages.
class StatePath {
 protected:
  /// `step` is a name or a position.
  template <class Body>
  void below(auto step, Body body) {
    if (++depth_ > max_state_depth) raise("the state is nested more than ", max_state_depth, " deep");
    const std::size_t length = path_.size();
    path_ += Text{}.write(length == 0 ? "" : ".", step).view();
    body();
    path_.resize(length);
    --depth_;
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    raise(path_, path_.empty() ? "" : ": ", parts...);
  }

  template <class T>
  [[noreturn]] void refuse() const {
    if (NamesStateMethods<T>) fail("set_state of ", type_name<T>.view(), " does not take what its get_state gives");
    fail(type_name<T>.view(),
         " has no state to save: give it both get_state and set_state, or reflect its fields with ",
         "BOOST_HANA_DEFINE_STRUCT");
  }

 private:
  std::string path_;
  int depth_ = 0;
};

WICK_LAZY class StateWriter : StatePath {
 public:
  std::string bytes;

  template <class T>
  void write(const T& value) {
    using enum StateForm;
    constexpr StateForm form = state_form<T>();
    if constexpr (std::is_same_v<T, FlatState>) {
      open(StateTag::record, value.fields().size());
      for (const auto& field : value.fields())
        std::visit([&](const auto& held) { write_field(field.name, std::pair{field.value.index(), held}); },
                   field.value);
    } else if constexpr (form == methods) {
      below("get_state()", [&] {
        if constexpr (requires { value.get_state(); }) write(value.get_state());
        else write(T(value).get_state());
      });
    } else if constexpr (form == flag || form == integer) {
      open(form == flag ? StateTag::flag : StateTag::integer, static_cast<std::uint64_t>(value));
    } else if constexpr (form == real) {
      open(StateTag::real, std::bit_cast<std::uint64_t>(static_cast<double>(value)));
    } else if constexpr (form == text) {
      write_text(value);
    } else if constexpr (form == tensor) {
      write_tensor(value);
    } else if constexpr (form == fields) {
      open(StateTag::record, field_count<T>);
      for_each_field(value, [&](const char* name, const auto& field) { write_field(name, field); });
    } else if constexpr (form == optional) {
      open(StateTag::list, value ? 1 : 0);
      if (value) write(*value);
    } else if constexpr (form == tuple) {
      open(StateTag::list, std::tuple_size_v<T>);
      for_each_part(value, [&](int index, const auto& item) { write_item(index, item); });
    } else if constexpr (form == list && requires { typename T::hasher; }) {
      write_unordered(value);
    } else if constexpr (form == list) {
      open(StateTag::list, std::size(value));
      for (std::size_t index = 0; const ElementOf<T>& item : value) write_item(index++, item);
    } else {
      refuse<T>();
    }
  }

 private:
  template <class T>
  void write_field(std::string_view name, const T& value) {
    write_text(name);
    below(name, [&] { write(value); });
  }
  void write_item(std::integral auto index, const auto& value) {
    below(index, [&] { write(value); });
  }

  /// Sorted, so that equal containers give equal bytes.
  template <class T>
  void write_unordered(const T& container) {
    open(StateTag::list, container.size());
    std::string before = std::exchange(bytes, {});
    List<std::string> items;
    for (const auto& item : container) {
      write_item(items.size(), item);
      items.push_back(std::exchange(bytes, {}));
    }
    ranges::sort(items, [](const std::string& a, const std::string& b) { return a < b; });
    bytes = std::move(before);
    for (const std::string& item : items) bytes += item;
  }

  void write_text(std::string_view text) {
    open(StateTag::text, text.size());
    bytes += text;
  }

  /// Its word is 0 for an undefined tensor, and otherwise one more than the rank.
  void write_tensor(const Tensor& tensor) {
    if (content_of(tensor).kind == Content::Kind::unloaded) fail(unloaded_cause);
    if (!tensor.defined()) return open(StateTag::tensor, 0);
    const View view = tensor.view();
    open(StateTag::tensor, static_cast<std::uint64_t>(view.shape().rank) + 1);
    put(static_cast<std::uint64_t>(view.dtype()));
    for (const i64 size : view.shape()) put(static_cast<std::uint64_t>(size));
    bytes.append(static_cast<const char*>(view.data()), Type{view.dtype(), view.shape()}.bytes());
  }

  void open(StateTag tag, std::uint64_t word) {
    bytes += static_cast<char>(tag);
    put(word);
  }
  void put(std::uint64_t word) {
    for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(word >> shift);
  }
};

/// An element of a container while it is being read: a map's has a key that is not const.
template <class T>
struct Unkeyed : std::type_identity<T> {};
template <class Key, class T>
struct Unkeyed<std::pair<const Key, T>> : std::type_identity<std::pair<Key, T>> {};

/// The bytes may be damaged: nothing is allocated for a length before the bytes that it counts have been seen.
WICK_LAZY class StateReader : StatePath {
 public:
  explicit StateReader(Span<const unsigned char> bytes) : rest_{bytes} {}

  template <class T>
  void read_all(T& object) {
    read(object);
    if (!rest_.empty()) fail("the state has ", rest_.size(), " bytes too many");
  }

 private:
  template <class T>
  void read(T& value) {
    using enum StateForm;
    constexpr StateForm form = state_form<T>();
    if constexpr (std::is_same_v<T, FlatState>) {
      read_flat(value);
    } else if constexpr (form == methods) {
      below("get_state()", [&] { value.set_state(fresh<std::remove_cvref_t<decltype(value.get_state())>>()); });
    } else if constexpr (form == flag || form == integer) {
      using Whole =
          typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>, std::type_identity<T>>::type;
      const std::uint64_t word = open(form == flag ? StateTag::flag : StateTag::integer);
      // The file may come from a CPU on which `char` has the other sign.
      const bool is_letter = std::is_same_v<Whole, char> && word + 128 < 128 + 256;
      if (!is_letter && static_cast<std::uint64_t>(static_cast<Whole>(word)) != word)
        fail(type_name<T>.view(), " cannot hold ", static_cast<i64>(word));
      value = static_cast<T>(static_cast<Whole>(word));
    } else if constexpr (form == real) {
      value = static_cast<T>(std::bit_cast<double>(open(StateTag::real)));
    } else if constexpr (form == text) {
      value = read_text();
    } else if constexpr (form == tensor) {
      value = read_tensor();
    } else if constexpr (form == fields) {
      expect(StateTag::record, field_count<T>);
      for_each_field(value, [&](const char* name, auto& field) {
        if (const std::string saved = read_text(); saved != name)
          fail("the file has the field '", saved, "' where the class has '", name, "'");
        below(name, [&] { read(field); });
      });
    } else if constexpr (form == optional) {
      const std::uint64_t count = open(StateTag::list);
      if (count > 1) fail("the file has ", count, " items where the class has an optional");
      if (count == 0) value.reset();
      else if (value) read(*value);
      else value.emplace(fresh<typename T::value_type>());
    } else if constexpr (form == tuple) {
      expect(StateTag::list, std::tuple_size_v<T>);
      for_each_part(value, [&](int index, auto& item) { below(index, [&] { read(item); }); });
    } else if constexpr (form == list && FixedList<T>) {
      expect(StateTag::list, std::size(value));
      for (std::size_t index = 0; auto& item : value) below(index++, [&] { read(item); });
    } else if constexpr (form == list) {
      using Item = typename Unkeyed<ElementOf<T>>::type;
      value.clear();
      for (std::uint64_t index = 0, count = open(StateTag::list); index < count; ++index)
        below(index, [&] { value.insert(value.end(), fresh<Item>()); });
    } else {
      refuse<T>();
    }
  }

  template <class State, class Variant = typename State::Value>
  void read_flat(State& state) {
    state = {};
    for (std::uint64_t left = open(StateTag::record); left > 0; --left) {
      const std::string name = read_text();
      below(std::string_view{name}, [&] {
        expect(StateTag::list, 2);
        const std::uint64_t kind = open(StateTag::integer);
        constexpr std::size_t kinds = std::variant_size_v<Variant>;
        if (kind >= kinds) fail("there is no kind of field number ", kind);
        mp::mp_with_index<kinds>(static_cast<std::size_t>(kind), [&](auto index) {
          state.add({name, fresh<std::variant_alternative_t<index, Variant>>()});
        });
      });
    }
  }

  template <class T>
  T fresh() {
    static_assert(std::default_initializable<T>,
                  "what get_state gives, and what a saved container or optional holds, needs a default constructor");
    T value = T();
    read(value);
    return value;
  }

  std::string read_text() {
    const Span<const unsigned char> letters = take(open(StateTag::text));
    return {letters.begin(), letters.end()};
  }

  Tensor read_tensor() {
    const std::uint64_t word = open(StateTag::tensor);
    if (word == 0) return {};
    const std::uint64_t dtype = get();
    if (word - 1 > max_rank || dtype >= dtype_count) fail("the tensor has no valid rank or element type");
    Type type{static_cast<DType>(dtype)};
    type.shape.rank = static_cast<int>(word - 1);
    for (int dim = 0; dim < type.shape.rank; ++dim) type.shape[dim] = static_cast<i64>(get());
    if (!is_valid(type.shape)) fail("the tensor has no valid shape");
    const Span<const unsigned char> elements = take(type.bytes());
    if (type.dtype == DType::boolean && ranges::any_of(elements, [](unsigned char byte) { return byte > 1; }))
      fail("a bool is neither 0 nor 1");
    return make_tensor(View{elements.data(), type.dtype, type.shape});
  }

  static const char* tag_name(unsigned char tag) {
    constexpr const char* names[] = {"a bool", "an integer", "a real", "text", "a tensor", "a list", "named fields"};
    return tag < std::size(names) ? names[tag] : "an unknown kind of value";
  }

  std::uint64_t open(StateTag tag) {
    const auto wanted = static_cast<unsigned char>(tag);
    if (const unsigned char saved = take(1)[0]; saved != wanted)
      fail("the file has ", tag_name(saved), " where the class has ", tag_name(wanted));
    return get();
  }
  void expect(StateTag tag, std::size_t count) {
    if (const std::uint64_t saved = open(tag); saved != count)
      fail("the file has ", saved, tag == StateTag::record ? " fields" : " items", " where the class has ", count);
  }
  std::uint64_t get() {
    std::uint64_t word = 0;
    for (int index = 0; const unsigned char byte : take(sizeof word)) word |= std::uint64_t{byte} << 8 * index++;
    return word;
  }
  Span<const unsigned char> take(std::uint64_t count) {
    if (count > rest_.size()) fail("the state is cut short");
    const auto size = static_cast<std::size_t>(count);
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  Span<const unsigned char> rest_;
};

}  // namespace wick::detail
