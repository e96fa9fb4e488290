#pragma once

#include <wick/lower/function.hpp>
#include <wick/lower/lower.hpp>

namespace wick::detail {

WICK_DECL Pool<SlotUsage> slot_usage(const ConcreteType& module, std::span<const Graph> methods) {
  Pool<SlotUsage> usage;
  for (const MemberRecord& member : module.members) {
    const bool is_live = member.kind == MemberKind::state || member.kind == MemberKind::attribute;
    usage.push({is_live, is_live});
  }
  for (const Graph& method : methods) {
    const Ir& ir = ir_of(method);
    walk(ir, Region::root, [&](Node node) {
      const NodeRecord& record = ir.nodes[node];
      if (record.kind == NodeKind::get_attr) usage[record.target].is_used = true;
      if (record.kind == NodeKind::set_attr) usage[record.target] = {true, true};
    });
  }
  return usage;
}

WICK_DECL Ref<bytecode::Tables> lower_methods(const ConcreteType& module, const Pool<Ref<Storage>>& elements,
                                              const Pool<SlotUsage>& usage, std::span<const Graph> methods) {
  Ref<bytecode::Tables> tables{new bytecode::Tables};
  for (int index = 0; index < module.members.size(); ++index) {
    const MemberRecord& record = module.members[index];
    bytecode::Member member{.name = tables->intern(module.name(index).view()),
                            .class_name = tables->intern(record.class_name),
                            .parent = static_cast<bytecode::Index>(record.parent),
                            .kind = record.kind,
                            .is_live = usage[index].is_live};
    if (has_slot(record.kind)) member.type = tables->intern(record.type);
    if (usage[index].is_used) member.blob = tables->add_blob(elements[index]);
    tables->members.push_back(member);
  }
  for (const Graph& method : methods) tables->functions.push_back(FunctionLowering{ir_of(method), *tables}.lower());
  return tables;
}

}  // namespace wick::detail
