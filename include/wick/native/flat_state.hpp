// The state of a native object as named fields, from which its fake is built.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <wick/module/nesting.hpp>

namespace wick {
namespace detail {

/// A template, so that only programs with a fake instantiate the variant.
template <class Tensor>
class BasicFlatState {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::string, Tensor, std::vector<Tensor>>;

  struct Field {
    std::string name;
    Value value;

    template <class T>
    Field(std::string its_name, const T& given) : name{std::move(its_name)} {
      if constexpr (is_integer<T>) {
        if (!std::in_range<std::int64_t>(+given)) raise("the field '", name, "' is too large for an int64");
      }
      value.template emplace<Stored<T>>(given);
    }
  };

  BasicFlatState() = default;
  BasicFlatState(std::initializer_list<Field> fields) {
    for (const Field& field : fields) add(field);
  }

  void add(const Field& field) {
    if (contains(field.name)) raise("the state has two fields named '", field.name, "'");
    fields_.push_back(field);
  }

  const std::vector<Field>& fields() const { return fields_; }
  bool contains(std::string_view name) const { return ranges::count(fields_, name, &Field::name) > 0; }

  /// It is an error if there is no such field, if it is of another kind, or if `T` is too narrow an integer for it.
  template <class T>
  T get(std::string_view name) const {
    const Value& value = find(name);
    const auto* held = std::get_if<Stored<T>>(&value);
    if (!held)
      raise("the field '", name, "' is ", kind_name(value), ", not ", kind_name(Value{std::in_place_type<Stored<T>>}));
    if constexpr (is_integer<T>) {
      if (!std::in_range<T>(*held))
        raise("the field '", name, "' is ", *held, ", which ", type_name<T>.view(), " cannot hold");
    }
    return static_cast<T>(*held);
  }

 private:
  template <class T>
  static constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

  template <class T>
  using Stored =
      mp::mp_cond<mp::mp_bool<is_integer<T>>, std::int64_t, std::is_floating_point<T>, double, mp::mp_bool<String<T>>,
                  std::string, std::is_base_of<Tensor, T>, Tensor, std::true_type, T>;

  static const char* kind_name(const Value& value) {
    constexpr const char* names[] = {"a bool", "an integer", "a real", "text", "a Tensor", "a vector of Tensors"};
    return names[value.index()];
  }

  const Value& find(std::string_view name) const {
    Text names;
    for (const Field& field : fields_) {
      if (field.name == name) return field.value;
      names << (names.empty() ? "" : ", ") << field.name;
    }
    raise("the state has no field '", name, "'; its fields are: ", names.empty() ? "none" : names.view());
  }

  std::vector<Field> fields_;
};

}  // namespace detail

/// What a native class's `flatten() const` gives: `return {{"capacity", capacity_}, {"frames", frames_}};`.
///
/// A fake sees the same fields, but its tensors have only a dtype and a shape.
using FlatState = detail::BasicFlatState<Tensor>;

}  // namespace wick
