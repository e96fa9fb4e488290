// What a graph keeps of a method's C++ types: the names of its results, and the reflected structs that it uses.
#pragma once

#include <wick/graph/ir.hpp>
#include <wick/module/schema.hpp>

namespace wick::detail {

/// Names each leaf of `value` by its path, which starts with `name`.
template <class T>
constexpr void name_outputs(Ir& ir, const Text& name, const T& value) {
  [[maybe_unused]] const auto part = [&](const auto& suffix, const auto& item) {
    name_outputs(ir, Text{name}.write('.', suffix), item);
  };
  [[maybe_unused]] int index = 0;
  if constexpr (TensorLike<T> || ScalarLike<T>) {
    ir.output_names.push(store_text(ir.characters, name.view()));
  } else if constexpr (Optional<T>) {
    if (value) name_outputs(ir, name, *value);
  } else if constexpr (Vector<T> || is_array<T>) {
    for (const typename T::value_type& item : value) part(index++, item);
  } else if constexpr (Mapping<T>) {
    for_each_entry(value, [](int) {}, [&](std::string_view key, const auto& entry) { part(key, entry.second); });
  } else if constexpr (TupleLike<T>) {
    std::apply([&](const auto&... items) { (part(index++, items), ...); }, value);
  } else if constexpr (Record<T>) {
    for_each_field(value, part);
  }
}

/// Lists each reflected struct in some types once, in the order in which they are met.
class ClassLister {
 public:
  constexpr explicit ClassLister(Ir& ir) : ir_{ir} {}

  template <class... Types>
  constexpr void add_all(mp::mp_list<Types...>) {
    (add<std::remove_cvref_t<Types>>(), ...);
  }

 private:
  template <class T>
  constexpr void add() {
    if constexpr (Optional<T> || Vector<T> || is_array<T>) {
      add<typename T::value_type>();
    } else if constexpr (Mapping<T>) {
      add<typename T::mapped_type>();
    } else if constexpr (TupleLike<T>) {
      add_all(mp::mp_rename<T, mp::mp_list>{});
    } else if constexpr (Record<T>) {
      if (ranges::find(listed_, type_name<T>.view()) != listed_.end()) return;
      listed_.push(type_name<T>.view());
      const T record{};
      const int first = ir_.field_names.size();
      for_each_field(record,
                     [this](const char* name, const auto&) { ir_.field_names.push(store_text(ir_.characters, name)); });
      ir_.classes.push({store_text(ir_.characters, unqualified_name<T>()), {first, ir_.field_names.size() - first}});
      for_each_field(record, [this]<class Field>(const char*, const Field&) { this->add<Field>(); });
    }
  }

  Ir& ir_;
  Pool<std::string_view> listed_;
};

}  // namespace wick::detail
