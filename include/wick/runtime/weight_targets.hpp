// Which members of a program `copy_weights` can give new elements, whether those come from an instance or a module.
#pragma once

#include <wick/runtime/linked.hpp>

namespace wick::detail::runtime {

inline bool holds_weight(const bytecode::Member& member) { return is_weight(member.kind) && member.type != no_index; }

/// Whether the weight `name`, of type `given`, can replace the member `index` of the target.
template <class Name>
Status check_target(const Name& name, const Type& given, const bytecode::Image& target, Index index) {
  const bytecode::Member& member = target.members[index];
  const Type& type = target.types[member.type];
  if (given != type)
    return Status::failure("copy_weights: ", name, " is ", given, " in the source and ", type, " in the target");
  if (member.is_live) return {};
  return Status::failure("copy_weights: ", ShortPath{target, index},
                         " is a constant of the target: compile that with {.live_weights = true}");
}

}  // namespace wick::detail::runtime
