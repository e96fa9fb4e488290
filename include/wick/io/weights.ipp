// The definitions of weights.hpp.
#pragma once

#include <wick/io/mismatch.hpp>
#include <wick/io/weights.hpp>
#include <wick/io/weights_writer.hpp>

namespace wick::detail {

WICK_DECL void load_tree(const Tree& tree, const Checkpoint& checkpoint, const LoadOptions& options) {
  const io::Contents& contents = io::contents_of(checkpoint);
  const io::Pairing pairing{tree, contents, options};
  if (const Text problems = io::Mismatch{pairing, contents, options}.describe(); !problems.empty())
    contents.source->fail("the checkpoint does not fit the module, so nothing was loaded.", problems);
  pairing.load();
}

WICK_DECL void save_slots(const List<NamedSlot>& slots, const FilePath& path) {
  io::WeightsWriter writer;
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

}  // namespace wick::detail
