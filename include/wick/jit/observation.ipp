#pragma once

#include <cstring>

#include <wick/jit/observation.hpp>

namespace wick::detail::jit {

WICK_DECL void Observation::add_text(std::string_view text) {
  key.push_back(std::ssize(text));
  const std::size_t first = key.size();
  key.resize(first + (text.size() + sizeof(i64) - 1) / sizeof(i64));
  if (!text.empty()) std::memcpy(&key[first], text.data(), text.size());
}

WICK_DECL void Observation::add_erased(const ErasedMember& member) {
  Tree tree;
  TreeBuilder builder{tree, Reach::own};
  // As a child, so that the code of a scripted module counts.
  member.add_to(builder, {"child"});
  for (int index = 0; index < tree.sites.size(); ++index) {
    const MemberRecord& record = tree.type.members[index];
    const Tree::Site& site = tree.sites[index];
    key.insert(key.end(), {static_cast<i64>(record.kind), static_cast<i64>(record.class_id), record.end, record.bits});
    add_text(stored_text(tree.type.characters, record.key));
    add_text(stored_text(tree.type.characters, record.text));
    if (site.slot) add_slot(*site.slot);
    if (record.kind == MemberKind::opaque) receivers.push_back({site.address, record.class_id, site.erased->opaque()});
  }
}

WICK_DECL void Observation::note(int position, const char* verb, const Text& value) const {
  lines->emplace_back(Text{}.write("argument ", position, ' ', verb, ' ', value).view());
}

}  // namespace wick::detail::jit
