// The mode that a program was compiled in. Its code is for that mode alone, so it keeps each `training` flag's value.
#pragma once

#include <wick/bytecode/builder.hpp>
#include <wick/bytecode/decode.hpp>
#include <wick/core/concrete_type.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick::detail {

inline constexpr std::string_view training_flag_name = "training";

inline bool is_training_flag(const MemberRecord& record) {
  return record.kind == MemberKind::constant && record.type.dtype == DType::boolean &&
         record.name == training_flag_name;
}

/// Gives `member` the value of `record`, if that is a `training` flag.
inline void keep_mode(bytecode::Tables& tables, const MemberRecord& record, bytecode::Member& member) {
  if (!is_training_flag(record)) return;
  const Tensor mode = make_filled({DType::boolean}, record.bits != 0);
  member.type = tables.intern(content_of(mode).type);
  member.blob = tables.add_blob(Ref<Storage>::share(&content_of(mode).storage()));
}

/// Files of version 0.1 lack the value. There, dropout and batch norm show their mode by writing an attribute or a
/// buffer of the flag's module.
inline bool is_in_training(const bytecode::Image& image, const bytecode::Member& flag) {
  if (flag.blob != bytecode::no_index) return ranges::any_of(image.blobs[flag.blob], std::identity{});
  return ranges::any_of(image.instructions, [&](const bytecode::Instruction& instruction) {
    return instruction.opcode == bytecode::Opcode::store && instruction.b > flag.parent &&
           instruction.b < end_of_subtree(image, flag.parent) && image.members[instruction.b].kind != MemberKind::state;
  });
}

/// It is an error for a module of the program to have been compiled in the other mode.
inline void require_mode(const bytecode::Image& image, bool training) {
  for (bytecode::Index index = 1; index < image.members.size(); ++index) {
    const bytecode::Member& member = image.members[index];
    if (member.kind != MemberKind::constant || image.text(member.name) != training_flag_name) continue;
    if (is_in_training(image, member) != training)
      raise(path_of(image, index),
            ": a program keeps the mode that it was compiled in: call wick::", training ? "train" : "eval",
            " on the original and compile it again, or only on the other children");
  }
}

}  // namespace wick::detail
