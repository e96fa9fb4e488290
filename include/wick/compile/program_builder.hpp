// Putting a program together from module trees and the graphs of their methods.
//
// A *unit* is a module tree that has code of its own: the root, or what is behind an interface.
#pragma once

#include <wick/bytecode/verify.hpp>
#include <wick/compile/method_lowering.hpp>
#include <wick/compile/program_mode.hpp>
#include <wick/compile/relocate.hpp>
#include <wick/core/parameter_state.hpp>
#include <wick/kernels/simd/routines.hpp>
#include <wick/module/visit.hpp>
#include <wick/runtime/linked.hpp>

namespace wick::detail {

struct NamedGraph {
  std::string_view name;
  const Graph* graph = nullptr;
};

/// It knows only members that are plain data. `ScriptBuilder` adds those that a program calls.
class ProgramBuilder {
 public:
  using Index = bytecode::Index;

  ProgramBuilder(const CompileOptions& options, PassPipeline pipeline)
      : options_{options}, lowering_{options, pipeline} {
    if (options.live_weights && precisions_of(options).reduces_anything())
      raise("live_weights cannot be combined with reduced precision, which applies only to constant weights");
  }

  /// Adds a unit's members. Its root is `as` if it stands behind an interface. The names of the methods must last until
  /// `finish`.
  WICK_CALLS_VIRTUAL void add_unit(const Tree& tree, const Pool<NamedGraph>& methods,
                                   const bytecode::Member* as = nullptr, const Text& path = {}) {
    Graphs graphs;
    for (const NamedGraph& method : methods) graphs.push_back(after_users_passes(*method.graph, options_));
    for_each_node(graphs, NodeKind::call_function, [this](const NodeRecord& node) {
      if (node.op == custom_op) add_custom_operator(*node.op);
    });
    const Pool<bool> is_live = live_slots(graphs, tree.type);
    const Pool<Ref<Storage>> elements = first_values(graphs, tree, is_live, path);
    for (Graph& graph : graphs) prepare_calls(ir_of(graph), is_live);
    FrozenSlots frozen = elements;
    for (int member = 0; member < frozen.size(); ++member)
      if (is_live[member]) frozen[member] = {};

    const int unit = numbers_.push({});
    Pool<bool> is_needed = is_live;
    for (int index = 0; index < is_live.size(); ++index) note_training(tree.type.members[index].kind, is_live[index]);
    for (std::size_t index = 0; const NamedGraph& method : methods) {
      MethodLowering::Result lowered = lowering_.lower(graphs[index++], is_live, frozen);
      for (const bytecode::Instruction& instruction : lowered.method->code->instructions)
        if (instruction.opcode == bytecode::Opcode::load) is_needed[static_cast<int>(instruction.b)] = true;
      for (const Primitive op : lowered.method->operators) add_once(operators_, op);
      pending_.push({unit, method.name, std::move(lowered)});
    }
    Pool<bool> is_called{is_live.size()};
    for_each_node(graphs, NodeKind::call_method, [&](const NodeRecord& node) { is_called[node.target] = true; });
    for (int index = 0; index < tree.sites.size(); ++index) {
      const MemberRecord& record = tree.type.members[index];
      bytecode::Member member{.name = tables_->intern(tree.type.name(index).view()),
                              .class_name = tables_->intern(record.class_name),
                              .parent = index == 0 ? bytecode::no_index : numbers_[unit][record.parent],
                              .kind = record.kind,
                              .is_live = is_live[index]};
      if (has_slot(record.kind)) member.type = tables_->intern(record.type);
      if (is_needed[index] && elements[index]) member.blob = tables_->add_blob(elements[index]);
      else if (trains_ && has_slot(record.kind) && tree.sites[index].slot->is_loaded() && !is_unused_state(tree, index))
        member.blob = tables_->add_blob(loaded_elements(*tree.sites[index].slot));
      keep_mode(*tables_, record, member);
      numbers_[unit].push(next_member());
      if (!add_callee({tree, index, member, is_called[index], is_live, path}))
        tables_->members.push_back(index == 0 && as ? *as : member);
    }
  }

  WICK_CALLS_VIRTUAL Program finish() {
    tables_->simd = kernels::start_table(value_or_raise(kernels::choose_instruction_set()));
    List<NamedOperator> built_in;
    for (const Primitive op : operators_) {
      if (op == custom_op) continue;
      add_routines_of(op, tables_->simd);
      built_in.push_back(*op);
    }
    for (const Pending& functions : pending_) add_functions(functions);
    return value_or_raise(link(tables_->image(), Ref<Shared>::share(tables_.get()), custom_operators_,
                               {hosts_.begin(), hosts_.end()}, {.operators = built_in, .chosen = &tables_->simd}));
  }

 protected:
  using Graphs = List<Graph>;

  struct OwnTables final : bytecode::Tables {
    kernels::Simd simd{};  ///< With the routines of the program's operators, and no others.
  };

  /// Functions are added once every member has its number, callers first.
  struct Pending {
    int unit = 0;
    std::string_view name{};
    MethodLowering::Result lowered{};  ///< Without a method, the unit is a finished program.
  };

  struct Visit {
    const Tree& tree;
    int index;
    const bytecode::Member& member;
    bool is_called;
    const Pool<bool>& is_live;
    const Text& path;  ///< Of the unit.
  };

  virtual void prepare_calls(Ir& /*ir*/, const Pool<bool>& /*is_live*/) {}
  /// Provides for the calls of a member, and says whether that has added the member too.
  virtual bool add_callee(const Visit& /*visit*/) { return false; }

  virtual void add_functions(const Pending& pending) {
    const LoweredMethod& method = *pending.lowered.method;
    const bytecode::Image image = method.code->image();
    Pool<Index> blobs;
    for (const int item : method.blob_items) blobs.push(tables_->add_blob(pending.lowered.items[item]));
    Pool<int> result_counts;
    for (const bytecode::OperatorEntry& entry : image.operators) {
      const auto is_named = [&](Primitive op) { return op->name == image.text(entry.name); };
      result_counts.push(describe(*ranges::find_if(method.operators, is_named)).outputs);
    }
    Relocation relocation{image, *tables_, numbers_[pending.unit], blobs, result_counts};
    relocation.copy_classes();
    relocation.copy(image.functions[0]).name = tables_->intern(pending.name);
  }

  /// Bytecode knows an operator by its name alone.
  void add_custom_operator(const NamedOperator& custom) {
    for (const NamedOperator& known : custom_operators_) {
      if (known == custom) return;
      if (known.name == custom.name) raise("two different operators in one program are named '", custom.name, "'");
    }
    custom_operators_.push_back(custom);
  }

  void note_training(MemberKind kind, bool is_live) { trains_ |= is_live && kind == MemberKind::parameter; }

  Index next_member() const { return static_cast<Index>(tables_->members.size()); }

  Ref<OwnTables> tables_{new OwnTables};
  Pool<Pool<Index>> numbers_;  ///< For each unit, the number of each of its members in the program.
  Pool<Pending> pending_;
  Pool<Primitive> operators_;
  Pool<HostBinding> hosts_;

 private:
  template <class Function>
  static void for_each_node(const Graphs& graphs, NodeKind kind, Function function) {
    for (const Graph& graph : graphs)
      for (const Node node : nodes_of(ir_of(graph)))
        if (ir_of(graph).nodes[node].kind == kind) function(ir_of(graph).nodes[node]);
  }

  /// States, attributes, and whatever some method writes.
  Pool<bool> live_slots(const Graphs& graphs, const ConcreteType& type) const {
    Pool<bool> is_live;
    for (const MemberRecord& member : type.members)
      is_live.push(options_.live_weights ? has_slot(member.kind) : starts_afresh(member.kind));
    for_each_node(graphs, NodeKind::set_attr, [&](const NodeRecord& node) { is_live[node.target] = true; });
    return is_live;
  }

  /// An optimiser's zeros for a parameter that it has never updated.
  static bool is_unused_state(const Tree& tree, int member) {
    if (parameter_state_of(tree.type.path(member).view(), tree.type.members[member].kind).empty()) return false;
    const Ref<Storage> elements = loaded_elements(*tree.sites[member].slot);
    return are_zeros(elements->data(), elements->size());
  }

  /// What each slot holds in a new instance. It is an error for one that is used to be unloaded.
  static Pool<Ref<Storage>> first_values(const Graphs& graphs, const Tree& tree, Pool<bool> is_used, const Text& path) {
    for_each_node(graphs, NodeKind::get_attr, [&](const NodeRecord& node) { is_used[node.target] = true; });
    Pool<Ref<Storage>> elements{tree.sites.size()};
    for (int member = 0; member < elements.size(); ++member)
      if (is_used[member]) elements[member] = first_value(tree, member, path.view());
    return elements;
  }

  const CompileOptions& options_;
  MethodLowering lowering_;
  /// A program that writes a parameter also keeps the weights that it folded or never reads, for its checkpoints.
  bool trains_ = false;
  List<NamedOperator> custom_operators_;
};

}  // namespace wick::detail
