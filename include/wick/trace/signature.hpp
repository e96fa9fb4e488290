// What a graph keeps of a method's C++ types: the names of its results, and the reflected structs that it uses.
#pragma once

#include <wick/graph/ir.hpp>
#include <wick/module/schema.hpp>

namespace wick::detail {

/// Names each leaf of `value` by its path, which starts with `name`.
template <class T>
constexpr void name_outputs(Ir& ir, const Text& name, const T& value) {
  if constexpr (TensorLike<T> || ScalarLike<T>) {
    ir.output_names.push(store_text(ir.characters, name.view()));
  } else if constexpr (Optional<T>) {
    if (value) name_outputs(ir, name, *value);
  } else if constexpr (HasParts<T>) {
    for_each_part(value, [&](auto suffix, const auto& part) { name_outputs(ir, Text{name}.write('.', suffix), part); });
  }
}

/// Adds each reflected struct in `T` to the graph's classes, in the order in which they are met. `listed` has the full
/// names of those that are there.
template <class T>
constexpr void list_classes(Ir& ir, Pool<std::string_view>& listed) {
  all_leaf_types<T>([&]<class Leaf>(std::type_identity<Leaf>) {
    if constexpr (!std::is_same_v<Leaf, std::remove_cvref_t<Leaf>>) {
      list_classes<std::remove_cvref_t<Leaf>>(ir, listed);
    } else if constexpr (Record<Leaf>) {
      if (ranges::count(listed, type_name<Leaf>.view()) != 0) return true;
      listed.push(type_name<Leaf>.view());
      const Leaf record{};
      const int first = ir.field_names.size();
      for_each_field(record,
                     [&](const char* name, const auto&) { ir.field_names.push(store_text(ir.characters, name)); });
      ir.classes.push({store_text(ir.characters, unqualified_name<Leaf>()), {first, ir.field_names.size() - first}});
      for_each_field(record, [&]<class Field>(const char*, const Field&) { list_classes<Field>(ir, listed); });
    }
    return true;
  });
}

}  // namespace wick::detail
