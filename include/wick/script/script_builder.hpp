// Putting a program together from scripted modules and from other programs, with the members that it calls.
#pragma once

#include <wick/compile/program_builder.hpp>
#include <wick/runtime/linked.hpp>
#include <wick/runtime/packed_weights.hpp>
#include <wick/script/module_host.hpp>
#include <wick/script/script_node.hpp>

namespace wick::detail {

WICK_LAZY class ScriptBuilder final : public ProgramBuilder {
 public:
  using ProgramBuilder::ProgramBuilder;

  void add_module(const ScriptModule& module, const bytecode::Member* as = nullptr, const Text& path = {}) {
    Pool<NamedGraph> methods;
    for (const ScriptMethod& method : node_of(module).methods) methods.push({method.name, method.graph.get()});
    add_unit(tree_of(module), methods, as, path);
  }

  /// Adds a program's members, with `replacement` behind the interface `swapped` if there is one. The program must last
  /// until `finish`.
  void add_program(const Program& program, const bytecode::Member* as = nullptr, Index swapped = bytecode::no_index,
                   const ScriptModule* replacement = nullptr) {
    const runtime::Linked& linked = linked_of(program);
    const bytecode::Image& image = runtime::whole_image(linked);
    const int unit = numbers_.push(Pool<Index>{static_cast<int>(image.members.size()), bytecode::no_index});
    const Index end = replacement ? end_of_subtree(image, swapped) : swapped;
    programs_.resize(unit + 1);
    programs_[unit] = {&linked, swapped, end};
    pending_.push({unit});
    for (const bytecode::Member& member : image.members) note_training(member.kind, member.is_live && !as);
    for (const bytecode::Function& function : image.functions)
      if (programs_[unit].keeps(function)) add_operators(linked, function);
    for (Index index = 0; index < image.members.size(); index = index == swapped ? end : index + 1) {
      bytecode::Member member = image.members[index];
      member.name = tables_->intern(image.text(member.name));
      member.class_name = tables_->intern(image.text(member.class_name));
      if (index > 0) member.parent = numbers_[unit][static_cast<int>(member.parent)];
      if (member.type != bytecode::no_index) member.type = tables_->intern(image.types[member.type]);
      if (member.blob != bytecode::no_index) member.blob = add_blob(linked, member.blob);
      numbers_[unit][static_cast<int>(index)] = next_member();
      if (index == swapped) {
        add_module(*replacement, &member, Text{}.write(path_of(image, index), '.'));
        continue;
      }
      if (const Index host = find_host(linked, index); host != bytecode::no_index)
        hosts_.push({next_member(), linked.hosts[host].object});
      tables_->members.push_back(index == 0 && as ? *as : member);
    }
  }

 private:
  /// A program, of whose members those from `first_dropped` up to `last_dropped` were swapped.
  struct Finished {
    const runtime::Linked* linked = nullptr;
    Index first_dropped = 0;
    Index last_dropped = 0;

    bool keeps(const bytecode::Function& function) const {
      return function.member < first_dropped || function.member >= last_dropped;
    }
  };

  void prepare_calls(Ir& ir, const Pool<bool>& is_live) override { pass_live_parameters(ir, is_live); }

  bool add_callee(const Visit& visit) override {
    const ScriptModule& child = scripted_member(visit.tree, visit.index);
    const ScriptNode& node = node_of(child);
    if (visit.member.kind == MemberKind::interface) {
      if (node.program) add_child_program(*node.program, visit.member);
      else
        add_module(*node.implementation, &visit.member,
                   Text{}.write(visit.path, visit.tree.type.path(visit.index), '.'));
      return true;
    }
    const Span<const bool> is_live{&visit.is_live[visit.index], visit.is_live.end()};
    if (node.native) hosts_.push({next_member(), Ref<HostObject>::share(object_of(*node.native).copy().get())});
    else if (visit.is_called)
      hosts_.push({next_member(), Ref<HostObject>{new ModuleHost<>{current_host(child), is_live}}});
    return false;
  }

  void add_child_program(const ProgramModule& child, const bytecode::Member& as) {
    const Index first = next_member();
    add_program(child.program(), &as);
    // As in any other child, attributes go on from their present values, and so do generators with them.
    const Instance& instance = instance_of(child);
    for (auto member = linked_of(instance.program()).live_slots.begin();
         const Slot& slot : instance.program().slots()) {
      bytecode::Member& added = tables_->members[first + *member++];
      if (slot.kind() == MemberKind::attribute)
        added.blob = tables_->add_blob(loaded_elements(make_tensor(instance.get(slot))));
    }
  }

  void add_operators(const runtime::Linked& linked, const bytecode::Function& function) {
    for (Index entry = function.operators.first; entry < function.operators.first + function.operators.count; ++entry) {
      const bytecode::ResolvedOperator& resolved = linked.analysis.operators[entry];
      const std::string_view name = linked.image.text(linked.image.operators[entry].name);
      if (resolved.is_custom) add_custom_operator({name, resolved.description, resolved.kernel});
      else if (const std::optional<Primitive> op = Primitive::find(name)) add_once(operators_, *op);
    }
  }

  Index add_blob(const runtime::Linked& linked, Index blob) {
    const Span<const Ref<Shared>> owners = linked.image.blob_owners;
    return tables_->add_blob(linked.image.blobs[blob], owners.empty() ? linked.owner : owners[blob]);
  }

  void add_functions(const Pending& pending) override {
    if (pending.lowered.method) return ProgramBuilder::add_functions(pending);
    const Finished& program = programs_[pending.unit];
    const bytecode::Image& image = program.linked->image;
    Pool<Index> blobs{static_cast<int>(image.blobs.size()), bytecode::no_index};
    for (const bytecode::Function& function : image.functions)
      for (const bytecode::Constant& constant : entries(image.constants, function.constants))
        if (program.keeps(function)) blobs[static_cast<int>(constant.blob)] = add_blob(*program.linked, constant.blob);
    Pool<int> result_counts;
    for (const bytecode::ResolvedOperator& op : program.linked->analysis.operators)
      result_counts.push(op.description->outputs);
    Relocation relocation{image, *tables_, numbers_[pending.unit], blobs, result_counts};
    relocation.copy_classes();
    for (const bytecode::Function& function : image.functions)
      if (program.keeps(function)) relocation.copy(function);
  }

  Pool<Finished> programs_;  ///< By unit.
};

}  // namespace wick::detail
