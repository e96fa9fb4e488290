// Putting a program together from scripted modules and from other programs.
//
// A *unit* is a module tree that has code of its own: the root, or what is behind an interface.
#pragma once

#include <wick/bytecode/verify_tables.hpp>
#include <wick/compile/method_lowering.hpp>
#include <wick/compile/module_host.hpp>
#include <wick/compile/program_mode.hpp>
#include <wick/compile/relocate.hpp>
#include <wick/script/script_node.hpp>

namespace wick::detail {

class ProgramBuilder {
 public:
  using Index = bytecode::Index;

  ProgramBuilder(const CompileOptions& options, const Catalogue& catalogue)
      : catalogue_{catalogue}, lowering_{options, catalogue} {}

  /// Adds a unit's members. Its root is `as` if it stands behind an interface.
  void add_unit(const ScriptModule& module, const std::optional<bytecode::Member>& as = {},
                const std::string& path = {}) {
    const Tree tree = tree_of(module);
    Graphs graphs;
    for (const ScriptMethod& method : node_of(module).methods)
      add_custom_operators(ir_of(graphs.emplace_back(lowering_.rewritten(*method.graph))));
    const Pool<bool> is_live = live_slots(graphs, tree.type);
    const Pool<Ref<Storage>> elements = first_values(graphs, tree, is_live, path);
    for (Graph& graph : graphs) pass_live_parameters(ir_of(graph), is_live);
    FrozenSlots frozen = elements;
    for (int member = 0; member < frozen.size(); ++member)
      if (is_live[member]) frozen[member] = {};

    const auto members = std::make_shared<std::vector<Index>>();
    Pool<bool> is_needed = is_live;
    for (int index = 0; index < is_live.size(); ++index) note_training(tree.type.members[index].kind, is_live[index]);
    for (std::size_t index = 0; const ScriptMethod& method : node_of(module).methods) {
      const MethodLowering::Result lowered = lowering_.lower(graphs[index++], is_live, frozen);
      for (const bytecode::Instruction& instruction : lowered.method->code->instructions)
        if (instruction.opcode == bytecode::Opcode::load) is_needed[static_cast<int>(instruction.b)] = true;
      pending_.emplace_back([this, members, lowered, name = method.name] { add_function(lowered, name, *members); });
    }
    const Pool<bool> is_called = called_members(graphs, tree.type);
    for (int index = 0; index < tree.sites.size(); ++index) {
      const MemberRecord& record = tree.type.members[index];
      bytecode::Member member{.name = tables_->intern(tree.type.name(index).view()),
                              .class_name = tables_->intern(record.class_name),
                              .parent = index == 0 ? bytecode::no_index : (*members)[static_cast<Index>(record.parent)],
                              .kind = record.kind,
                              .is_live = is_live[index]};
      if (has_slot(record.kind)) member.type = tables_->intern(record.type);
      if (is_needed[index] && elements[index]) member.blob = tables_->add_blob(elements[index]);
      else if (trains_ && has_slot(record.kind) && tree.sites[index].slot->is_loaded())
        member.blob = tables_->add_blob(loaded_elements(*tree.sites[index].slot));
      keep_mode(*tables_, record, member);
      members->push_back(next_member());
      const auto& child = static_cast<const ScriptModule&>(*tree.sites[index].erased);
      if (record.kind == MemberKind::interface) {
        add_behind(node_of(child), member, path + std::string{tree.type.path(index).view()} + '.');
        continue;
      }
      if (const std::optional<AnyOpaque>& native = node_of(child).native)
        hosts_.push_back({next_member(), Ref<HostObject>::share(object_of(*native).copy().get())});
      else if (is_called[index]) hosts_.push_back({next_member(), host_of(child, {&is_live[index], is_live.end()})});
      tables_->members.push_back(index == 0 ? as.value_or(member) : member);
    }
  }

  /// Adds a program's members, with `replacement` behind the interface `swapped` if there is one.
  void add_program(const Program& program, const std::optional<bytecode::Member>& as = {},
                   Index swapped = bytecode::no_index, const ScriptModule* replacement = nullptr) {
    const runtime::Linked& linked = linked_of(program);
    const bytecode::Image& image = linked.image;
    const auto members = std::make_shared<std::vector<Index>>(image.members.size(), bytecode::no_index);
    const auto blob = [this, &linked](Index index) {
      const std::span<const Ref<Shared>> owners = linked.image.blob_owners;
      return tables_->add_blob(linked.image.blobs[index], owners.empty() ? linked.owner : owners[index]);
    };
    const auto result_count = [&linked](Index entry) { return linked.analysis.operators[entry].description->outputs; };
    const auto relocation = std::make_shared<Relocation>(image, *tables_, *members, blob, result_count);
    for (const bytecode::Member& member : image.members) note_training(member.kind, member.is_live && !as);
    const Index end = replacement ? end_of_subtree(image, swapped) : swapped;
    pending_.emplace_back([this, program, members, relocation, swapped, end] {
      relocation->copy_classes();
      for (const bytecode::Function& function : image_of(program).functions) {
        if (function.member >= swapped && function.member < end) continue;
        add_custom_operators(linked_of(program), function);
        relocation->copy(function);
      }
    });
    for (Index index = 0; index < image.members.size(); index = index == swapped ? end : index + 1) {
      const Index parent = index == 0 ? bytecode::no_index : (*members)[image.members[index].parent];
      const bytecode::Member member = relocation->member(image.members[index], parent);
      (*members)[index] = next_member();
      if (index == swapped) {
        add_unit(*replacement, member, path_of(image, index) + '.');
        continue;
      }
      if (const Index host = find_host(linked, index); host != bytecode::no_index)
        hosts_.push_back({next_member(), linked.hosts[host].object});
      tables_->members.push_back(index == 0 ? as.value_or(member) : member);
    }
  }

  Program finish() {
    for (const std::function<void()>& add_functions : pending_) add_functions();
    return value_or_raise(
        link(tables_->image(), Ref<Shared>::share(tables_.get()), custom_operators_, hosts_, catalogue_));
  }

 private:
  using Graphs = std::vector<Graph>;

  /// Bytecode knows an operator by its name alone.
  void add_custom_operator(const CustomOperator& custom) {
    const auto known = std::ranges::find(custom_operators_, custom.name, &CustomOperator::name);
    if (known == custom_operators_.end()) custom_operators_.push_back(custom);
    else if (*known != custom) raise("two different operators in one program are named '", custom.name, "'");
  }
  void add_custom_operators(const Ir& ir) {
    walk(ir, Region::root, [&](Node node) {
      if (ir.nodes[node].op == custom_op) add_custom_operator(*ir.nodes[node].custom);
    });
  }
  void add_custom_operators(const runtime::Linked& linked, const bytecode::Function& function) {
    for (Index entry = function.operators.first; entry < function.operators.first + function.operators.count; ++entry)
      if (const bytecode::ResolvedOperator& resolved = linked.analysis.operators[entry]; resolved.is_custom)
        add_custom_operator(
            {linked.image.text(linked.image.operators[entry].name), resolved.description, resolved.kernel});
  }

  void note_training(MemberKind kind, bool is_live) { trains_ |= is_live && kind == MemberKind::parameter; }

  Index next_member() const { return static_cast<Index>(tables_->members.size()); }

  void add_behind(const ScriptNode& interface, const bytecode::Member& as, const std::string& path) {
    if (!interface.program) return add_unit(*interface.implementation, as, path);
    const Index first = next_member();
    add_program(interface.program->program(), as);
    // As in any other child, attributes go on from their present values, and so do generators with them.
    const Instance& instance = instance_of(*interface.program);
    for (auto member = linked_of(instance.program()).live_slots.begin();
         const Slot& slot : instance.program().slots()) {
      bytecode::Member& added = tables_->members[first + *member++];
      if (slot.kind() == MemberKind::attribute)
        added.blob = tables_->add_blob(loaded_elements(make_tensor(instance.get(slot))));
    }
  }

  template <class Function>
  static void for_each_access(const Graphs& graphs, NodeKind kind, Function function) {
    for (const Graph& graph : graphs) {
      const Ir& ir = ir_of(graph);
      walk(ir, Region::root, [&](Node node) {
        if (ir.nodes[node].kind == kind) function(ir.nodes[node].target);
      });
    }
  }

  /// States, attributes, and whatever some method writes.
  static Pool<bool> live_slots(const Graphs& graphs, const ConcreteType& type) {
    Pool<bool> is_live;
    for (const MemberRecord& member : type.members) is_live.push(starts_afresh(member.kind));
    for_each_access(graphs, NodeKind::set_attr, [&](int member) { is_live[member] = true; });
    return is_live;
  }

  static Pool<bool> called_members(const Graphs& graphs, const ConcreteType& type) {
    Pool<bool> is_called{type.members.size()};
    for_each_access(graphs, NodeKind::call_method, [&](int member) { is_called[member] = true; });
    return is_called;
  }

  static bool starts_afresh(MemberKind kind) { return kind == MemberKind::state || kind == MemberKind::attribute; }

  /// What each slot holds in a new instance. It is an error for one that is used to be unloaded.
  static Pool<Ref<Storage>> first_values(const Graphs& graphs, const Tree& tree, Pool<bool> is_used,
                                         const std::string& path) {
    for_each_access(graphs, NodeKind::get_attr, [&](int member) { is_used[member] = true; });
    Pool<Ref<Storage>> elements{tree.sites.size()};
    for (int member = 0; member < elements.size(); ++member) {
      if (!is_used[member]) continue;
      const TensorMember& slot = *tree.sites[member].slot;
      if (tree.type.members[member].kind == MemberKind::state && content_of(slot).is_set_by_hand)
        raise(
            path, tree.type.path(member),
            ": this State was assigned outside a call of the module, and an instance would not start from that value: "
            "call wick::keep_state(module) to make it the start value, or wick::reset(module) to drop it, or declare "
            "it as State{tensor}");
      elements[member] =
          starts_afresh(tree.type.members[member].kind) ? loaded_elements(start_value_of(slot)) : loaded_elements(slot);
      if (!elements[member]) raise(path, tree.type.path(member), ": ", unloaded_cause);
    }
    return elements;
  }

  static Ref<HostObject> host_of(const ScriptModule& module, std::span<const bool> is_live) {
    return Ref<HostObject>{new ModuleHost{current_host(module), is_live}};
  }

  void add_function(const MethodLowering::Result& lowered, std::string_view name, std::span<const Index> members) {
    const bytecode::Image image = lowered.method->code->image();
    const auto blob = [&](Index index) {
      return tables_->add_blob(lowered.items[lowered.method->blob_items[static_cast<int>(index)]]);
    };
    const auto result_count = [&](Index entry) {
      return value_or_raise(bytecode::resolve(image, image.operators[entry], catalogue_.operators, custom_operators_))
          .description->outputs;
    };
    Relocation relocation{image, *tables_, members, blob, result_count};
    relocation.copy_classes();
    relocation.copy(image.functions[0]).name = tables_->intern(name);
  }

  const Catalogue& catalogue_;
  MethodLowering lowering_;
  Ref<bytecode::Tables> tables_{new bytecode::Tables};
  /// A program that writes a parameter also keeps the weights that it folded or never reads, for its checkpoints.
  bool trains_ = false;
  std::vector<HostBinding> hosts_;
  std::vector<CustomOperator> custom_operators_;
  /// Functions are added once every member has its number, callers first.
  std::vector<std::function<void()>> pending_;
};

}  // namespace wick::detail
