#pragma once

#include <unordered_map>

#include <wick/compile/run.hpp>
#include <wick/native/opaque.hpp>
#include <wick/runtime/linked.hpp>

namespace wick::detail {

WICK_CALLS_VIRTUAL WICK_DECL Leaves run_method(Instance& instance, std::optional<std::string_view> name,
                                               const RunArguments& arguments, bool wants_results) {
  const Span<const Candidate> candidates = candidates_of(instance.program());
  const Dispatch call = dispatch(candidates, name, arguments);
  List<View> views;
  for (const Tensor& input : call.inputs) views.push_back(input.view());
  raise_if_failed(instance.invoke(method_at(instance.program(), call.method), views));

  Leaves outputs{{}, candidates[call.method].output_layout};
  for (std::size_t index = 0; wants_results && index < instance.output_count(); ++index)
    outputs.tensors.push(make_tensor(instance.output(index)));
  if (context.observer) context.observer->left("a compiled program", "", call.inputs, outputs.tensors, {});
  return outputs;
}

/// A copy of each native object of the instance, with the member of the tree that is to have it.
WICK_LAZY List<std::pair<AnyOpaque*, Ref<NativeObject>>> copy_natives(const Instance& instance, const Tree& tree) {
  std::unordered_map<std::string, AnyOpaque*> members;
  for_each_opaque(tree,
                  [&](int member, AnyOpaque& native) { members.emplace(tree.type.path(member).view(), &native); });
  const runtime::Linked& linked = linked_of(instance.program());
  const Span<const Ref<HostObject>> hosts = hosts_of(instance);
  List<std::pair<AnyOpaque*, Ref<NativeObject>>> copies;
  for (std::size_t index = 0; index < linked.hosts.size(); ++index) {
    const bytecode::Index member = linked.hosts[index].member;
    if (linked.image.members[member].kind != MemberKind::opaque) continue;
    if (index >= hosts.size()) raise("the instance was moved from, or its native objects could not be copied");
    const auto& object = static_cast<const NativeObject&>(*hosts[index]);
    const std::string path = path_of(linked.image, member);
    const auto found = members.find(path);
    if (found == members.end() || object_of(*found->second).description() != object.description())
      raise(path, ": the instance has an Opaque ", object.description().name, " here, and the module does not");
    copies.emplace_back(found->second, object.copy());
  }
  return copies;
}

WICK_LAZY_DECL void copy_slots(const Instance& instance, const Tree& tree) {
  std::unordered_map<std::string, NamedSlot> members;
  for (const NamedSlot& slot : slots_of(tree)) members.emplace(slot.path, slot);
  List<std::pair<NamedSlot, Tensor>> changes;
  for (const Slot& slot : instance.program().slots()) {
    const auto found = members.find(slot.path());
    const Type type{slot.dtype(), slot.shape()};
    if (found == members.end() || found->second.kind != slot.kind() || content_of(*found->second.member).type != type)
      raise(slot.path(), ": the instance has a ", name_of(slot.kind()), " ", type, " here, and the module does not");
    const View value = instance.get(slot);
    if (value.data() == nullptr && type.bytes() != 0) raise("the instance was moved from");
    changes.emplace_back(found->second, make_tensor(View{value.data(), type.dtype, type.shape}));
  }
  for (const auto& [member, object] : copy_natives(instance, tree)) replace_object(*member, object);
  for (const auto& [slot, value] : changes) {
    if (slot.kind == MemberKind::attribute) set_start(*slot.member, Number::read(value.view().data(), value.dtype()));
    else *slot.member = value;
  }
}

}  // namespace wick::detail
