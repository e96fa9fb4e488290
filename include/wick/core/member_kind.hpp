// The kinds of thing in a module tree, shared by reflection, graphs and programs.
#pragma once

#include <cstdint>

#include <wick/core/config.hpp>

namespace wick {

enum class MemberKind : std::uint8_t {
  module,
  list,       ///< Children named by position.
  dict,       ///< Children named by key.
  none,       ///< An empty optional.
  constant,   ///< Part of the concrete type, and folded into graphs.
  parameter,  ///< From here to `attribute`, the member holds a tensor and has a slot in a program.
  buffer,
  state,
  attribute,
  interface,  ///< A child that has code of its own, which is called and never inlined.
  opaque,     ///< A native C++ object, whose methods are called and never traced through.
};

namespace detail {

inline constexpr int member_kind_count = static_cast<int>(MemberKind::opaque) + 1;

constexpr bool is_weight(MemberKind kind) { return kind == MemberKind::parameter || kind == MemberKind::buffer; }

constexpr bool has_slot(MemberKind kind) { return kind >= MemberKind::parameter && kind <= MemberKind::attribute; }

inline constexpr char member_kind_names[member_kind_count][10] = {
    "module", "list", "dict", "None", "constant", "Parameter", "Buffer", "State", "Attribute", "Interface", "Opaque"};

constexpr const char* name_of(MemberKind kind) { return member_kind_names[static_cast<int>(kind)]; }

}  // namespace detail
}  // namespace wick
