// Using a scripted module: its members, properties and methods by name, and lowering it.
#pragma once

#include <wick/script/script_builder.hpp>
#include <wick/script/script_node.hpp>
#include <wick/script/script_replay.hpp>

namespace wick {
namespace detail {

template <class Names>
Text listed(const Names& names) {
  Text text;
  for (const std::string_view name : names) text << (text.empty() ? "" : ", ") << name;
  return text.empty() ? text << "none" : text;
}

inline bool has_source_method(const ScriptModule& module, std::string_view method) {
  const Ref<AnyModule>& source = node_of(module).source;
  return source && ranges::count(source->method_names(), method) > 0;
}

/// Where a path leads: to a member, or else as far as `owner`, which has no member `rest`.
struct Found {
  const ScriptModule* owner;
  const ScriptModule* member;
  std::string rest;

  bool is_property() const { return !member && has_source_method(*owner, rest + ".get"); }
};

inline Found find_member(const ScriptModule& root, std::string_view path) {
  for (const ScriptModule& child : root) {
    if (path == child.name()) return {&root, &child, {}};
    if (path.starts_with(child.name() + '.')) return find_member(child, path.substr(child.name().size() + 1));
  }
  return {&root, nullptr, std::string{path}};
}

inline const ScriptModule& member_or_raise(const Found& found, std::string_view path) {
  if (found.member) return *found.member;
  std::vector<std::string> names = found.owner->names();
  if (const Ref<AnyModule>& source = node_of(*found.owner).source)
    for (const std::string_view method : source->method_names())
      if (method.ends_with(".get")) names.emplace_back(method.substr(0, method.find('.')));
  const std::string_view above = path.substr(0, path.size() - found.rest.size());
  raise("there is no member '", path, "'; ", above.empty() ? "the module" : above.substr(0, above.size() - 1),
        " has: ", listed(names));
}

inline Text describe(const ScriptModule& member) { return node_of(member).type->describe(node_of(member).member); }

/// Whether no slot differs between two trees of one type. A native object cannot be compared, so it counts as changed.
inline bool hold_the_same(const Tree& a, const Tree& b) {
  for (int member = 0; member < a.sites.size(); ++member) {
    if (a.type.members[member].kind == MemberKind::opaque) return false;
    const TensorMember* x = a.sites[member].slot;
    const TensorMember* y = b.sites[member].slot;
    if (x && (content_of(*x).cell.get() != content_of(*y).cell.get() || start_of(*x) != start_of(*y))) return false;
  }
  return true;
}

/// A child has no graphs, so its C++ class runs on the scripted module's slots.
WICK_LAZY Leaves run_source(const ScriptModule& module, bool is_mutable, std::string_view method,
                            const RunArguments& arguments) {
  constexpr Reach reach = Reach::behind_interfaces;
  const Tree ours = tree_of(module, reach);
  const Ref<AnyModule> source = current_source(module, ours);
  const std::optional<Leaves> results = source->call(method, arguments.leaves);
  if (!results) raise(method, ": the arguments do not fit its parameters");
  // The call may have changed anything, so this tree is a new one.
  const Tree theirs = tree_of(*source, reach);
  if (const int member = ours.type.first_difference(theirs.type); member >= 0)
    raise(ours.type.path(member), ": ", method,
          " changes this constant, which is part of the compiled code; make it a wick::Attribute");
  if (is_mutable) overwrite_slots(ours, theirs);
  else if (!hold_the_same(ours, theirs)) raise_at({}, const_call_cause);
  return *results;
}

WICK_LAZY_DECL Leaves run_method(const ScriptModule& module, std::optional<std::string_view> name,
                                 const RunArguments& arguments, bool wants_results) {
  require_reachable(module);
  ScriptNode& node = node_of(module);
  const bool is_mutable = node.member != 0 || may_write(module);
  if (node.program) return run_program(*node.program, is_mutable, name, arguments, wants_results);
  const ScriptModule& owner = implementation_of(module);
  const std::string_view wanted = name.value_or("forward");
  const bool is_accessor = wanted.find('.') != std::string_view::npos;
  const bool is_compiled = is_accessor ? node.graph_named(wanted) != nullptr : !node.methods.empty();
  if (!is_compiled && has_source_method(owner, wanted)) return run_source(owner, is_mutable, wanted, arguments);
  if (!is_compiled) raise("there is no method '", wanted, "'; the methods are: ", listed(module.method_names()));

  const RunTables& tables = run_tables_of(module);
  const Dispatch call = dispatch(tables.candidates, name, arguments);
  ScriptReplay<> replay{*node.methods[call.method].graph, tables.tree, is_mutable};
  return {pool_of<Tensor>(replay.run({call.inputs.begin(), call.inputs.end()})),
          tables.candidates[call.method].output_layout};
}

}  // namespace detail

WICK_DECL std::size_t ScriptModule::size() const { return node_of(*this).children.size(); }
WICK_DECL const ScriptModule* ScriptModule::begin() const { return node_of(*this).children.data(); }
WICK_DECL const ScriptModule* ScriptModule::end() const { return begin() + size(); }

WICK_DECL std::vector<std::string> ScriptModule::names() const {
  std::vector<std::string> all;
  for (const ScriptModule& child : *this) all.push_back(child.name());
  return all;
}

WICK_DECL bool ScriptModule::contains(std::string_view path) const {
  const detail::Found found = detail::find_member(*this, path);
  return found.member || found.is_property();
}

WICK_DECL const ScriptModule& ScriptModule::operator[](std::string_view path) const {
  return member_or_raise(detail::find_member(*this, path), path);
}

WICK_DECL const ScriptModule& ScriptModule::operator[](std::int64_t index) const {
  const auto count = static_cast<std::int64_t>(size());
  if (index < -count || index >= count) detail::raise("index ", index, " is out of range for ", count, " entries");
  return begin()[index < 0 ? index + count : index];
}

WICK_LAZY_DECL detail::Leaves ScriptModule::value_at(std::string_view path, detail::Asked asked) const {
  using detail::Asked;
  const detail::Found found = detail::find_member(*this, path);
  if (found.is_property()) return run_method(*found.owner, found.rest + ".get", {}, true);
  const ScriptModule& member = member_or_raise(found, path);
  detail::ScriptNode& node = node_of(member);
  const detail::MemberRecord& record = node.record();
  const bool is_number = record.kind == MemberKind::attribute ||
                         (record.kind == MemberKind::constant && record.form == detail::MemberRecord::Form::number);
  const bool fits = is_number ? asked <= Asked::real && detail::category(record.type.dtype) <= static_cast<int>(asked)
                              : node.tensor() && asked == Asked::tensor;
  if (!fits) {
    constexpr const char* wanted[] = {"a bool", "an integer", "a real", "a Tensor", "that type"};
    detail::raise(path, ": ", detail::describe(member), " cannot be read as ", wanted[static_cast<int>(asked)]);
  }
  if (node.tensor() && !is_number && !node.tensor()->is_loaded()) detail::raise(path, ": ", detail::unloaded_cause);
  if (node.tensor()) return {detail::Pool<Tensor>{1, read_slot(*node.tensor(), record.kind)}, {}};
  const DType dtype = record.type.dtype;
  return {detail::Pool<Tensor>{1, make_filled({dtype}, detail::Number::from_element(record.bits, dtype))}, {}};
}

WICK_LAZY_DECL std::string ScriptModule::text_at(std::string_view path) const {
  const detail::ScriptNode& node = node_of((*this)[path]);
  if (node.record().form != detail::MemberRecord::Form::text)
    detail::raise(path, ": ", detail::describe((*this)[path]), " cannot be read as text");
  return std::string{stored_text(node.type->characters, node.record().text)};
}

WICK_LAZY_DECL void ScriptModule::assign(std::string_view path, const detail::RunArguments& value) {
  const detail::Found found = detail::find_member(*this, path);
  if (found.is_property()) {
    if (!has_source_method(*found.owner, found.rest + ".set")) detail::raise(path, ": this property has no setter");
    detail::MutableCall call{*this};  // NOLINT(misc-const-correctness): the context changes it.
    run_method(*found.owner, found.rest + ".set", value, false);
    return;
  }
  const ScriptModule& member = member_or_raise(found, path);
  detail::TensorMember* slot = node_of(member).tensor();
  if (member.kind() == MemberKind::constant)
    detail::raise(path, ": a constant is part of the compiled code and cannot be set; make it a wick::Attribute");
  if (!slot) detail::raise(path, ": ", detail::describe(member), " cannot be set");
  const bool takes_number = member.kind() == MemberKind::attribute;
  if (value.leaves.tensors.size() != 1 || value.is_number[0] != takes_number)
    detail::raise(path, ": ", detail::describe(member), " takes ", takes_number ? "a number" : "a Tensor");
  const Tensor& given = value.leaves.tensors[0];
  const Tensor converted = takes_number ? detail::cast(given, slot->dtype(), {}) : given;
  const bool fits = !takes_number ? detail::content_of(given).type == content_of(*slot).type
                                  : detail::category(given.dtype()) <= detail::category(slot->dtype()) &&
                                        (detail::is_floating(slot->dtype()) ||
                                         converted.item<std::int64_t>() == given.item<std::int64_t>());
  if (!fits) detail::raise(path, ": ", detail::describe(member), " cannot hold this ", detail::content_of(given).type);
  // A plain assignment, so that a state counts as set by hand.
  if (takes_number) write_slot(*slot, member.kind(), converted);
  else *slot = detail::Input{converted, {}};
}

WICK_DECL std::vector<std::string> ScriptModule::method_names() const {
  const detail::ScriptNode& node = node_of(*this);
  if (node.implementation) return node.implementation->method_names();
  std::vector<std::string> names;
  const auto add = [&](std::string_view name) {
    if (name.find('.') == std::string_view::npos && detail::ranges::count(names, name) == 0) names.emplace_back(name);
  };
  for (const detail::ScriptMethod& method : node.methods) add(method.graph->name());
  if (node.program)
    for (const Method& method : node.program->program().methods()) add(method.name());
  if (names.empty() && node.source)
    for (const char* name : node.source->method_names()) add(name);
  return names;
}

WICK_DECL const Graph& ScriptModule::graph(std::string_view method) const {
  const detail::ScriptNode& node = node_of(*this);
  if (node.implementation) return node.implementation->graph(method);
  for (const detail::ScriptMethod& candidate : node.methods)
    if (candidate.graph->name() == method) return *candidate.graph;
  if (node.methods.empty())
    detail::raise("'", method, "' has no graph of its own, since children are inlined: make one with wick::trace");
  detail::raise("there is no method '", method, "'; the methods are: ", detail::listed(method_names()));
}

WICK_LAZY_DECL Program lower(const ScriptModule& module, const CompileOptions& options) {
  if (node_of(module).methods.empty()) detail::raise(detail::no_method_cause);
  detail::precisions_of(options).check_paths(node_of(module).methods[0].graph->module_type());
  detail::ScriptBuilder<> builder{options, detail::optimize<>};
  builder.add_module(module);
  return builder.finish();
}

}  // namespace wick
