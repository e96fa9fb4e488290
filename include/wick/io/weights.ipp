// The definitions of weights.hpp.
#pragma once

#include <wick/io/mismatch.hpp>
#include <wick/io/weights_writer.hpp>
#include <wick/runtime/machine.hpp>

WICK_BEGIN_COMPACT
namespace wick {
namespace detail {

WICK_DECL void load_tree(const Tree& tree, const Checkpoint& checkpoint, const LoadOptions& options) {
  const io::Contents& contents = io::contents_of(checkpoint);
  const io::Pairing pairing{tree, contents, options};
  if (const Text problems = io::Mismatch{pairing, contents, options}.describe(); !problems.empty())
    contents.source->fail("the checkpoint does not fit the module, so nothing was loaded.", problems);
  pairing.load();
}

WICK_LAZY_DECL void save_slots(const List<NamedSlot>& slots, const FilePath& path) {
  io::WeightsWriter<> writer;
  for (const auto& [name, kind, member] : slots) {
    if (kind == MemberKind::attribute) {
      const Tensor value = start_value_of(*member);
      writer.add(name, kind, value.view());
    } else if (member->is_loaded()) {
      writer.add(name, kind, static_cast<const Tensor&>(*member).view());
    } else {
      writer.refuse(name, "has no value: call wick::load_weights or wick::initialize first");
    }
  }
  writer.write(path);
}

}  // namespace detail

WICK_LAZY_DECL void save_weights(const Instance& instance, const detail::FilePath& path) {
  namespace bytecode = detail::bytecode;
  const detail::runtime::Machine* machine = detail::machine_of(instance);
  if (!machine) detail::raise("save_weights: the instance was moved from");
  if (machine->is_spoiled())
    detail::raise("save_weights: an earlier call failed half-way through writing the instance's slots, so nothing was ",
                  "written to \"", path.text, '"');
  const detail::runtime::Linked& linked = detail::linked_of(instance.program());
  const bytecode::Image& image = linked.image;
  detail::io::WeightsWriter<> writer;
  bytecode::Index child_program_end = 0;
  for (bytecode::Index index = 0; index < image.members.size(); ++index) {
    const bytecode::Member& member = image.members[index];
    // The weights of a `ProgramModule` come with its program, and are in no checkpoint of its parent.
    if (member.kind == MemberKind::interface && image.text(member.class_name) == "wick::Program")
      child_program_end = std::max(child_program_end, end_of_subtree(image, index));
    if (!detail::has_slot(member.kind) || member.type == bytecode::no_index) continue;
    const std::string name = path_of(image, index);
    const detail::Type& type = image.types[member.type];
    if (member.is_live) writer.add(name, member.kind, machine->view(linked.places[index]));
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
WICK_END_COMPACT
