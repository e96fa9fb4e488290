// Making a scripted module, and its place in a module tree.
#pragma once

#include <wick/compile/compile.hpp>
#include <wick/compile/program_mode.hpp>
#include <wick/script/script_node.hpp>

namespace wick {
namespace detail {

class TreeConverter {
 public:
  TreeConverter(const Tree& tree, Span<const Source> sources, Span<const Graph> methods)
      : tree_{tree}, type_{share(tree.type)}, sources_{sources}, calls_{tree.sites.size()} {
    for (int index = 0; const Source& source : sources) source_index_.insert(address_hash(source.address), index++);
    for (const Graph& graph : methods)
      for (const Node node : nodes_of(ir_of(graph)))
        if (graph.kind(node) == NodeKind::call_method) note_call(graph, node);
  }

  ScriptModule convert(int member) {
    const Tree::Site& site = tree_.sites[member];
    const MemberRecord& record = type_->members[member];
    if (site.erased && record.kind != MemberKind::opaque)
      return static_cast<const ScriptableMember*>(site.erased)->scripted(calls_[member]);
    ScriptNode node{type_, member};
    if (record.kind == MemberKind::opaque) node.native = Box{*site.erased->opaque()};
    else if (record.kind == MemberKind::parameter) node.parameter = Box{static_cast<const Parameter&>(*site.slot)};
    else if (record.kind == MemberKind::buffer) node.buffer = Box{static_cast<const Buffer&>(*site.slot)};
    else if (site.slot) node.state_or_attribute = Box{*site.slot};
    const auto is_its_class = [&](int index) { return sources_.data()[index].class_id == record.class_id; };
    if (const int found = source_index_.find(address_hash(site.address), is_its_class); found >= 0)
      node.source = sources_.data()[found].copy;
    for (int child = member + 1; child < record.end; child = type_->members[child].end)
      node_of(node.children.emplace_back(convert(child))).name = type_->name(child).view();
    return ScriptModule{std::move(node)};
  }

 private:
  void note_call(const Graph& graph, Node node) {
    const Ir& ir = ir_of(graph);
    CallSignature call{std::string{called_method(ir.text(ir.nodes[node].name))}, types_of(ir, graph.operands(node)),
                       pool_of<int>(ir.attributes_of(node))};
    call.normalize();
    List<CallSignature>& known = calls_[ir.nodes[node].target];
    if (ranges::none_of(known,
                        [&](const CallSignature& other) { return other.function_name() == call.function_name(); }))
      known.push_back(std::move(call));
  }

  const Tree& tree_;
  Ref<Counted<ConcreteType>> type_;
  Span<const Source> sources_;
  HashIndex source_index_;
  Pool<List<CallSignature>> calls_;  ///< By member.
};

WICK_DECL ScriptModule convert_tree(const Tree& tree, Span<const Source> sources, Span<const Graph> methods) {
  return TreeConverter{tree, sources, methods}.convert(0);
}

/// A copy of `source` with the slots of `ours`, which is a tree of that reach.
inline Ref<AnyModule> with_slots_of(const Tree& ours, const AnyModule& source, Reach reach) {
  Ref<AnyModule> copy = source.clone();
  Tree theirs = tree_of(*copy, reach);
  // Parameters may have been frozen or thawed since the source was copied.
  for (int member = 0; member < std::min(ours.sites.size(), theirs.sites.size()); ++member) {
    const MemberRecord& now = ours.type.members[member];
    MemberRecord& then = theirs.type.members[member];
    if (now.kind != MemberKind::parameter || then.kind != MemberKind::parameter) continue;
    set_frozen_mark(*theirs.sites[member].slot, now.is_frozen());
    then.bits = now.bits;
  }
  if (const int member = ours.type.first_difference(theirs.type); member >= 0)
    raise(ours.type.path(member), ": it was swapped, so what is above it runs only as compiled code");
  overwrite_slots(theirs, ours);
  return copy;
}

WICK_DECL Ref<AnyModule> current_source(const ScriptModule& module, const Tree& tree) {
  return with_slots_of(tree, *node_of(module).source, Reach::behind_interfaces);
}

WICK_DECL Ref<AnyModule> current_host(const ScriptModule& module) {
  const ScriptNode& node = node_of(module);
  Ref<AnyModule> host = with_slots_of(tree_of(module), node.host ? *node.host : *node.source, Reach::own);
  // Its native objects and interfaces are not those that the program calls, which have state and can be swapped.
  const Tree tree = tree_of(*host);
  for_each_opaque(tree, [](int, AnyOpaque& native) { withhold(native); });
  for (int member = 0; member < tree.sites.size(); ++member)
    if (tree.type.members[member].kind == MemberKind::interface) withhold(*tree.sites[member].erased);
  return host;
}

/// An interface that was scripted before has graphs only for the calls that were made of it then.
WICK_LAZY void check_calls_are_answered(const Tree& scripted, const Graph& graph) {
  const Ir& ir = ir_of(graph);
  for (const Node node : nodes_of(ir)) {
    const NodeRecord& call = ir.nodes[node];
    if (call.kind != NodeKind::call_method) continue;
    const ScriptNode& receiver = node_of(scripted_member(scripted, call.target));
    if (receiver.implementation && !node_of(*receiver.implementation).graph_named(ir.text(call.name)))
      raise(scripted.type.path(call.target), ": the interface was not scripted for ", ir.text(call.name),
            "; trace the original module, and script that");
  }
}

WICK_LAZY_DECL ScriptModule make_script_module(const Tree& tree, Span<const Source> sources, List<Graph> methods) {
  check_methods(tree, methods);
  ScriptModule module = convert_tree(tree, sources, methods);
  if (methods.empty()) return module;
  const Tree scripted = tree_of(module);
  for (const Graph& method : methods) check_calls_are_answered(scripted, method);
  node_of(module).methods.clear();
  for (Graph& method : methods) node_of(module).methods.emplace_back(std::string{method.name()}, std::move(method));
  return module;
}

WICK_DECL ScriptNode& node_of(const ScriptModule& module) {
  if (!module.node_) raise("the scripted module was moved from");
  return *module.node_;
}

WICK_DECL const RunTables& run_tables_of(const ScriptModule& module) {
  const ScriptNode& node = node_of(module);
  return static_cast<const RunTables&>(module.run_tables_->get([&] {
    const Ref<RunTables> fresh{new RunTables};
    fresh->tree = tree_of(module);
    for (const ScriptMethod& method : node.methods) fresh->candidates.push_back(candidate_of(*method.graph));
    return Ref<Shared>::share(fresh.get());
  }));
}

}  // namespace detail

WICK_DECL ScriptModule::ScriptModule(detail::ScriptNode node) : node_{std::move(node)} {}
WICK_DECL ScriptModule::ScriptModule(const ScriptModule& other) : ScriptableMember{other}, node_{node_of(other)} {}
WICK_DECL ScriptModule& ScriptModule::operator=(const ScriptModule& other) { return *this = ScriptModule{other}; }
WICK_DECL ScriptModule::ScriptModule(ScriptModule&& other) noexcept : node_{std::move(other.node_)} {}
WICK_DECL ScriptModule& ScriptModule::operator=(ScriptModule&& other) noexcept {
  run_tables_.emplace();
  node_ = std::move(other.node_);
  return *this;
}
WICK_DECL ScriptModule::~ScriptModule() = default;

WICK_DECL ConcreteType ScriptModule::type() const { return detail::tree_of(*this).type; }
WICK_DECL MemberKind ScriptModule::kind() const { return node_of(*this).record().kind; }
WICK_DECL const std::string& ScriptModule::name() const { return node_of(*this).name; }

WICK_DECL void ScriptModule::add_to(detail::TreeBuilder& builder, const detail::PathStep& step) const {
  detail::ScriptNode& node = node_of(*this);
  if (node.implementation && builder.reach() == detail::Reach::behind_interfaces)
    return node.implementation->add_to(builder, step);
  detail::MemberRecord& own = builder.open_like(step, *node.type, node.member, *this, node.tensor());
  // A child's graphs are inlined into its parent's, so they are part of the parent's type. The root's are not: they are
  // what is being traced, or replaced.
  const bool is_child = step.name[0] != 0 || step.position >= 0 || !step.key.empty();
  if (kind() == MemberKind::module && is_child && builder.reach() == detail::Reach::own) own.bits = node.code();
  for (int member = node.member + 1; const ScriptModule& child : node.children) {
    const detail::MemberRecord& record = node.type->members[member];
    child.add_to(builder, {record.name, record.position, stored_text(node.type->characters, record.key)});
    member = record.end;
  }
  builder.close();
}

WICK_DECL void ScriptModule::set_training(bool mode) {
  const detail::Tree whole = detail::tree_of(*this, detail::Reach::behind_interfaces);
  for (int member = 0; member < whole.sites.size(); ++member) {
    const detail::MemberRecord& record = whole.type.members[member];
    if (is_training_flag(record) && (record.bits != 0) != mode)
      detail::raise(whole.type.path(member),
                    ": a scripted module keeps its mode: change the original, and script it again");
    if (ErasedMember* sealed = node_of(scripted_member(whole, member)).sealed()) sealed->set_training(mode);
  }
}

WICK_DECL void ScriptModule::initialize_weights(Random& random) {
  if (!node_of(*this).source) detail::raise("this scripted module cannot be initialised: initialise the original");
  const detail::Tree ours = detail::tree_of(*this, detail::Reach::behind_interfaces);
  const detail::Ref<detail::AnyModule> source = current_source(*this, ours);
  source->initialize_weights(random);
  overwrite_slots(ours, detail::tree_of(*source, detail::Reach::behind_interfaces));
}

WICK_DECL void ScriptModule::reset_contents() {
  if (ErasedMember* sealed = node_of(*this).sealed()) sealed->reset_contents();
}

WICK_DECL void ScriptModule::seed_contents(std::uint64_t seed) {
  if (ErasedMember* sealed = node_of(*this).sealed()) sealed->seed_contents(seed);
}

WICK_DECL detail::AnyOpaque* ScriptModule::opaque() {
  return node_of(*this).native ? &*node_of(*this).native : nullptr;
}

WICK_DECL ScriptModule ScriptModule::scripted(detail::Span<const detail::CallSignature> /*calls*/) const {
  return *this;
}

}  // namespace wick
