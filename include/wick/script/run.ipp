#pragma once

#include <unordered_map>

#include <wick/script/run.hpp>

namespace wick::detail {

WICK_DECL Leaves run_method(Instance& instance, std::optional<std::string_view> name, const RunArguments& arguments,
                            bool wants_results) {
  const std::vector<Method> methods = instance.program().methods();
  std::vector<Candidate> candidates;
  candidates.reserve(methods.size());
  for (const Method& method : methods) candidates.push_back(candidate_of(instance.program(), method));
  const Dispatch call = dispatch(candidates, name, arguments);
  std::vector<View> views;
  for (const Tensor& input : call.inputs) views.push_back(input.view());
  raise_if_failed(instance.invoke(methods[call.method], views));

  Leaves outputs{{}, candidates[call.method].output_layout};
  for (std::size_t index = 0; wants_results && index < instance.output_count(); ++index)
    outputs.tensors.push(make_tensor(instance.output(index)));
  return outputs;
}

WICK_DECL void copy_slots(const Instance& instance, const Tree& tree) {
  std::unordered_map<std::string, NamedSlot> members;
  for (const NamedSlot& slot : slots_of(tree)) members.emplace(slot.path, slot);
  std::vector<std::pair<NamedSlot, Tensor>> changes;
  for (const Slot& slot : instance.program().slots()) {
    const auto found = members.find(slot.path());
    const Type type{slot.dtype(), slot.shape()};
    if (found == members.end() || found->second.kind != slot.kind() || content_of(*found->second.member).type != type)
      raise(slot.path(), ": the instance has a ", name_of(slot.kind()), " ", type, " here, and the module does not");
    const View value = instance.get(slot);
    if (value.data() == nullptr && type.bytes() != 0) raise("the instance was moved from");
    changes.emplace_back(found->second, make_tensor(View{value.data(), type.dtype, type.shape}));
  }
  for (const auto& [slot, value] : changes) {
    if (slot.kind == MemberKind::attribute) set_start(*slot.member, Number::read(value.view().data(), value.dtype()));
    else *slot.member = value;
  }
}

}  // namespace wick::detail
