// The definitions of weights.hpp.
#pragma once

#include <algorithm>
#include <bit>
#include <set>

#include <wick/io/pairing.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/io/weights.hpp>
#include <wick/io/write.hpp>

namespace wick::detail {

WICK_DECL void load_slots(const std::vector<NamedSlot>& slots, const Checkpoint& checkpoint,
                          const LoadOptions& options) {
  const io::Contents& contents = io::contents_of(checkpoint);
  const io::Pairing pairing{slots, contents, options};
  if (const Text problems = pairing.problems(); !problems.empty())
    contents.source->fail("the checkpoint does not fit the module, so nothing was loaded:", problems);
  pairing.load();
}

WICK_DECL void save_slots(const std::vector<NamedSlot>& slots, const FilePath& path) {
  if (std::endian::native != std::endian::little) raise("save_weights: this needs a little-endian machine");
  std::vector<io::safetensors::NamedView> tensors;
  std::set<std::string_view> names{"__metadata__"};
  Text problems;
  for (const NamedSlot& slot : slots) {
    if (!io::is_in_checkpoints(slot)) continue;
    if (!names.insert(slot.path).second) problems.write("\n  the name ", slot.path, " is taken");
    else if (slot.member->is_loaded()) tensors.push_back({slot.path, static_cast<const Tensor&>(*slot.member).view()});
    else problems.write("\n  ", slot.path, " has no value: call wick::load_weights or wick::initialize first");
  }
  if (!problems.empty()) raise("save_weights: nothing was written to \"", path.text, "\":", problems);

  // The format has no padding, so only the widest elements first leaves every tensor aligned.
  std::sort(tensors.begin(), tensors.end(), [](const auto& a, const auto& b) {
    return std::pair{size_of(b.view.dtype()), a.name} < std::pair{size_of(a.view.dtype()), b.name};
  });
  const std::string header = io::safetensors::header_for(tensors);
  std::vector<std::string_view> parts{header};
  for (const auto& [name, view] : tensors) parts.push_back(io::bytes_of(view));
  io::write_file(path, parts);
}

}  // namespace wick::detail
