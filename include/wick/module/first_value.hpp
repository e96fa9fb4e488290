// What a compiled model takes from a module: the check that it is the traced one, and its members' elements.
#pragma once

#include <wick/module/visit.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail {

WICK_LAZY void check_traced_from(const ConcreteType& module, const ConcreteType& traced, std::string_view method) {
  const int member = traced.first_difference(module);
  if (member < 0) {
    if (const Text path = first_ignored_difference(module, traced, false); !path.empty())
      raise(path,
            ": this ignored member differs from that of the module that was traced, and the graph holds the old "
            "value: trace this module, or make it a wick::State, wick::Buffer or wick::Attribute");
    return;
  }
  const Text path = module.path(member);
  const Text then = traced.describe(member);
  const Text now = module.describe(member);
  Text message;
  message << path << (path.empty() ? "" : ": ") << "the graph of " << method << " was traced with ";
  if (then.view() == now.view() && module.members[member].kind == MemberKind::module &&
      traced.members[member].bits != module.members[member].bits)
    raise(message, "a scripted child that has other code; trace this module with wick::trace");
  if (then.view() == now.view()) message << "another value here";
  else message << then << ", but the module has " << now;
  raise(message, "; trace this module with wick::trace, or make a number that changes a wick::Attribute");
}

/// The elements of a member or of its start value. Null if it is not loaded.
inline Ref<Storage> loaded_elements(const Tensor& value) {
  const Content& given = content_of(value);
  const Content& content = given.kind == Content::Kind::filled ? with_elements(given) : given;
  return content.kind == Content::Kind::real ? Ref<Storage>::share(&content.storage()) : Ref<Storage>{};
}

/// True for a member that a model holds for itself even if no method writes it.
constexpr bool starts_afresh(MemberKind kind) { return kind == MemberKind::state || kind == MemberKind::attribute; }

/// What a slot holds in a new model. It is an error for it to be unloaded. `above` is the path of the tree.
WICK_LAZY Ref<Storage> first_value(const Tree& tree, int member, std::string_view above = {}) {
  const TensorMember& slot = *tree.sites[member].slot;
  const MemberKind kind = tree.type.members[member].kind;
  if (kind == MemberKind::state && content_of(slot).is_set_by_hand)
    raise(above, tree.type.path(member),
          ": this State was assigned outside a call of the module, and an instance would not start from that value: "
          "call wick::keep_state(module) to make it the start value, or wick::reset(module) to drop it, or declare "
          "it as State{tensor}");
  Ref<Storage> elements = starts_afresh(kind) ? loaded_elements(start_value_of(slot)) : loaded_elements(slot);
  if (!elements) raise(above, tree.type.path(member), ": ", unloaded_cause);
  return elements;
}

}  // namespace wick::detail
WICK_END_COMPACT
