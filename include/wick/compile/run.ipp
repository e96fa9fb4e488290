#pragma once

#include <wick/compile/run.hpp>
#include <wick/core/name_map.hpp>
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

WICK_LAZY_DECL void copy_slots(const Instance& instance, const Tree& tree) {
  NameMap<int> members;
  for (int member = 0; member < tree.sites.size(); ++member) members.insert(tree.type.path(member).view(), member);
  const auto site_at = [&](std::string_view path, MemberKind kind) {
    const int* const member = members.find(path);
    return member && tree.type.members[*member].kind == kind ? tree.sites[*member] : Tree::Site{};
  };
  List<std::pair<NamedSlot, Tensor>> changes;
  for (const Slot& slot : instance.program().slots()) {
    TensorMember* const own = site_at(slot.path(), slot.kind()).slot;
    const Type type{slot.dtype(), slot.shape()};
    if (!own || content_of(*own).type != type)
      raise(slot.path(), ": the instance has a ", name_of(slot.kind()), " ", type, " here, and the module does not");
    const View value = instance.get(slot);
    if (value.data() == nullptr && type.bytes() != 0) raise("the instance was moved from");
    changes.push_back({{slot.path(), slot.kind(), own}, make_tensor(View{value.data(), type.dtype, type.shape})});
  }
  const runtime::Linked& linked = linked_of(instance.program());
  const Span<const Ref<HostObject>> hosts = hosts_of(instance);
  List<std::pair<AnyOpaque*, Ref<NativeObject>>> copies;
  for (std::size_t index = 0; index < linked.hosts.size(); ++index) {
    const bytecode::Index member = linked.hosts[index].member;
    if (linked.image.members[member].kind != MemberKind::opaque) continue;
    if (index >= hosts.size()) raise("the instance was moved from, or its native objects could not be copied");
    const auto& object = static_cast<const NativeObject&>(*hosts[index]);
    const std::string path = path_of(linked.image, member);
    ErasedMember* const own = site_at(path, MemberKind::opaque).erased;
    if (!own || object_of(*own->opaque()).description() != object.description())
      raise(path, ": the instance has an Opaque ", object.description().name, " here, and the module does not");
    copies.emplace_back(own->opaque(), object.copy());
  }
  for (const auto& [member, object] : copies) replace_object(*member, object);
  for (const auto& [slot, value] : changes) {
    if (slot.kind == MemberKind::attribute) set_start(*slot.member, Number::read(value.view().data(), value.dtype()));
    else *slot.member = value;
  }
}

}  // namespace wick::detail
