// The definitions of instance_weights.hpp.
#pragma once

#include <wick/bytecode/decode.hpp>
#include <wick/io/instance_weights.hpp>
#include <wick/io/weights_writer.hpp>
#include <wick/runtime/instance.hpp>
#include <wick/runtime/machine.hpp>

namespace wick {

WICK_DECL void save_weights(const Instance& instance, const detail::FilePath& path) {
  namespace bytecode = detail::bytecode;
  const detail::runtime::Machine* machine = detail::machine_of(instance);
  if (!machine) detail::raise("save_weights: the instance was moved from");
  if (machine->is_spoiled())
    detail::raise("save_weights: an earlier call failed half-way through writing the instance's slots, so nothing was ",
                  "written to \"", path.text, '"');
  detail::NameMap<View> live;
  for (const Slot& slot : instance.program().slots()) live[slot.path()] = instance.get(slot);

  const bytecode::Image& image = detail::image_of(instance.program());
  detail::io::WeightsWriter writer;
  bytecode::Index child_program_end = 0;
  for (bytecode::Index index = 0; index < image.members.size(); ++index) {
    const bytecode::Member& member = image.members[index];
    // The weights of a `ProgramModule` come with its program, and are in no checkpoint of its parent.
    if (member.kind == MemberKind::interface && image.text(member.class_name) == "wick::Program")
      child_program_end = std::max(child_program_end, end_of_subtree(image, index));
    if (!detail::has_slot(member.kind) || member.type == bytecode::no_index) continue;
    const std::string name = path_of(image, index);
    const detail::Type& type = image.types[member.type];
    if (member.is_live) writer.add(name, member.kind, live[name]);
    else if (index < child_program_end) continue;
    else if (member.blob != bytecode::no_index)
      writer.add(name, member.kind, {image.blobs[member.blob].data(), type.dtype, type.shape});
    else
      writer.refuse(name,
                    "is not in the program, which folded it or never reads it: call copy_state, and save the module");
  }
  writer.write(path);
}

}  // namespace wick
