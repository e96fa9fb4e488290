#pragma once

#include <unordered_map>

#include <wick/script/run.hpp>
#include <wick/tensor/promotion.hpp>

namespace wick::detail {

inline Method find_method(const Program& program, std::optional<std::string_view> name) {
  if (!name && image_of(program).functions.size() == 1) return program.methods()[0];
  return value_or_raise(program.method(name.value_or("forward")));
}

inline Pool<int> layout_of(const Program& program, bytecode::Range range) {
  Pool<int> layout;
  for (const bytecode::Index length : image_of(program).indices.subspan(range.first, range.count))
    layout.push(static_cast<int>(length));
  return layout;
}

WICK_DECL Leaves run_method(Instance& instance, std::optional<std::string_view> name, const RunArguments& arguments,
                            bool wants_results) {
  const Method method = find_method(instance.program(), name);
  const bytecode::Function& function = function_of(method);
  const std::span<const Method::Port> ports = method.inputs();
  Pool<Tensor> inputs = arguments.leaves.tensors;
  std::vector<View> views;
  views.reserve(static_cast<std::size_t>(inputs.size()));
  for (int index = 0; index < inputs.size(); ++index) {
    const DType wanted = views.size() < ports.size() ? ports[views.size()].spec.dtype : inputs[index].dtype();
    if (arguments.is_number[index] && category(inputs[index].dtype()) <= category(wanted))
      inputs[index] = cast(inputs[index], wanted, {});
    views.push_back(inputs[index].view());
  }
  if (views.size() == ports.size() && arguments.leaves.layout != layout_of(instance.program(), function.input_layout))
    raise(method.name(), ": the vectors and optionals among the arguments are not as long as when it was traced");
  raise_if_failed(instance.invoke(method, views));

  Leaves outputs{{}, layout_of(instance.program(), function.output_layout)};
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
