// Linking a program, and telling what it has: its methods, slots, members and operators.
#pragma once

#include <wick/runtime/linked.hpp>
#include <wick/runtime/linker.hpp>
#include <wick/runtime/packed_weights.hpp>

namespace wick {

WICK_BEGIN_COMPACT
WICK_DECL Result<Program> detail::link(const bytecode::Image& image, Ref<Shared> owner,
                                       Span<const NamedOperator> custom_operators, Span<const HostBinding> hosts,
                                       const Catalogue& catalogue, bool pack_weights) {
  bytecode::Loading loading;
  loading.activity = "linking a program";
  Ref<Shared> program;
  auto* const linked = loading.make<runtime::Linked>(program);
  if (!linked || !linked->hosts.reserve(loading, hosts.size())) return loading.failure();
  for (const HostBinding& host : hosts) linked->hosts.push(host);
  linked->image = image;
  linked->owner = std::move(owner);
  linked->packs_weights = pack_weights;
  const runtime::RareCode all{runtime::alias_slices,
                              {runtime::run_call_out, runtime::clone_hosts},
                              runtime::widen_weights,
                              runtime::release_widened_weights};
  bytecode::Array<bytecode::FunctionAnalysis> functions{};
  if (!verify(image, {catalogue.operators, custom_operators}, linked->analysis, functions, loading) ||
      !link_verified(*linked, functions, catalogue, all, loading))
    return loading.failure();
  return runtime::Access::program(runtime::Handle{std::move(program)});
}
WICK_END_COMPACT

namespace detail::runtime {

inline bool has_path(const bytecode::Image& image, Index member, std::string_view path) {
  if (path_length(image, member) != path.size()) return false;
  for (; member != 0; member = image.members[member].parent) {
    const std::string_view name = image.text(image.members[member].name);
    if (!path.ends_with(name)) return false;
    path.remove_suffix(name.size());
    if (name.empty() || path.empty()) continue;
    if (!path.ends_with('.')) return false;
    path.remove_suffix(1);
  }
  return true;
}

}  // namespace detail::runtime

WICK_DECL std::string_view Method::name() const { return linked_->image.text(linked_->image.functions[index_].name); }
WICK_DECL std::string_view Method::schema() const {
  return linked_->image.text(linked_->image.functions[index_].schema);
}
WICK_DECL std::span<const Method::Port> Method::inputs() const {
  return detail::bytecode::entries<Port>(linked_->ports, linked_->methods[index_].inputs);
}
WICK_DECL std::span<const Method::Port> Method::outputs() const {
  return detail::bytecode::entries<Port>(linked_->ports, linked_->methods[index_].outputs);
}

WICK_DECL std::string Slot::path() const { return path_of(linked_->image, member_); }
WICK_DECL MemberKind Slot::kind() const { return linked_->image.members[member_].kind; }
WICK_DECL DType Slot::dtype() const { return linked_->places[member_].declared->dtype; }
WICK_DECL const Shape& Slot::shape() const { return linked_->places[member_].declared->shape; }

WICK_DECL bool Program::realtime() const { return linked_->hosts.empty() && !linked_->logs; }
WICK_DECL std::size_t Program::required_bytes() const { return linked_->required_bytes; }
WICK_DECL std::size_t Program::arena_bytes() const {
  using detail::runtime::Area;
  return static_cast<std::size_t>(linked_->area(Area::inputs).size + linked_->area(Area::temporaries).size);
}

WICK_LAZY_DECL std::optional<std::string_view> Program::metadata(std::string_view key) const {
  const detail::bytecode::Image& image = linked_->image;
  for (const detail::bytecode::Metadata& entry : image.metadata)
    if (image.text(entry.key) == key) return image.text(entry.value);
  return std::nullopt;
}

WICK_LAZY_DECL std::vector<std::pair<std::string_view, std::string_view>> Program::metadata() const {
  const detail::bytecode::Image& image = linked_->image;
  std::vector<std::pair<std::string_view, std::string_view>> all;
  for (const detail::bytecode::Metadata& entry : image.metadata)
    all.emplace_back(image.text(entry.key), image.text(entry.value));
  return all;
}

WICK_LAZY_DECL Result<Method> Program::method(std::string_view name) const {
  const detail::bytecode::Image& image = linked_->image;
  for (std::size_t index = 0, count = entry_points(image).size(); index < count; ++index)
    if (image.text(image.functions[index].name) == name) return detail::method_at(*this, index);
  return detail::runtime::no_such_method(image, name);
}

WICK_DECL std::vector<Method> Program::methods() const {
  std::vector<Method> all;
  for (const std::size_t count = entry_points(linked_->image).size(); all.size() < count;)
    all.push_back(detail::method_at(*this, all.size()));
  return all;
}

WICK_LAZY_DECL Result<Slot> Program::slot(std::string_view path) const {
  using detail::bytecode::Index;
  const detail::bytecode::Image& image = linked_->image;
  for (const Index member : linked_->live_slots)
    if (detail::runtime::has_path(image, member, path)) return Slot{linked_, member};

  detail::runtime::Message message;
  detail::Text& text = message.text() << "there is no slot '" << path << "': ";
  for (Index member = 0; member < image.members.size(); ++member)
    if (detail::has_slot(image.members[member].kind) && detail::runtime::has_path(image, member, path))
      text << "that " << detail::name_of(image.members[member].kind) << " is frozen, since no method writes it; ";
  text << (linked_->live_slots.empty() ? "the program has none" : "the program has ");
  for (const char* separator = ""; const Index member : linked_->live_slots)
    text << std::exchange(separator, ", ") << detail::bytecode::ShortPath{image, member};
  return message.failure();
}

WICK_DECL std::vector<Slot> Program::slots() const {
  std::vector<Slot> all;
  for (const detail::bytecode::Index member : linked_->live_slots) all.push_back({linked_, member});
  return all;
}

WICK_LAZY_DECL std::vector<Program::Member> Program::members() const {
  const detail::bytecode::Image& image = linked_->image;
  std::vector<Member> all;
  for (detail::bytecode::Index index = 0; const detail::bytecode::Member& member : image.members) {
    all.push_back({path_of(image, index++), member.kind, image.text(member.class_name)});
    if (member.type != detail::bytecode::no_index)
      all.back().spec = Spec{image.types[member.type].dtype, image.types[member.type].shape};
  }
  return all;
}

WICK_LAZY_DECL std::vector<Program::Class> Program::classes() const {
  const detail::bytecode::Image& image = linked_->image;
  std::vector<Class> all;
  for (const detail::bytecode::Class& record : image.classes) {
    all.push_back({image.text(record.name), {}});
    for (const detail::bytecode::Range field : entries(image.names, record.fields))
      all.back().fields.push_back(image.text(field));
  }
  return all;
}

WICK_LAZY_DECL Selection operators_of(const Program& program) {
  const detail::runtime::Linked& linked = detail::linked_of(program);
  Selection selection;
  selection.has_fast_f64 = detail::ranges::any_of(linked.image.types, detail::needs_fast_f64);
  const auto add = [&](std::string_view name) {
    if (const std::optional<detail::Op> op = detail::find_operator(name)) selection.add(*op);
  };
  for (std::size_t index = 0; index < linked.image.operators.size(); ++index)
    if (!linked.analysis.operators[index].is_custom) add(linked.image.text(linked.image.operators[index].name));
  for (const Selection used = selection; const detail::runtime::LinkedStep& step : linked.steps) {
    namespace ops = detail::ops;
    if (!used.contains(step.name) || !step.description) continue;
    const std::int64_t* const attributes = linked.attributes_of(step);
    // An epilogue calls the vector routine of its activation, and would be many times slower without.
    if (ops::has_epilogue(*step.description)) add(ops::activation_names[attributes[0]]);
    if (ops::has_epilogue(*step.description) && step.name.ends_with("expanded_depthwise"))
      add(ops::activation_names[attributes[std::size(ops::conv2d_channels_last_attributes)]]);
    // A chain calls the routines of the operators that it stands for.
    for (std::size_t link = 0; step.name == name_of(detail::Op::pointwise_chain) && link < step.attributes.count;
         ++link)
      selection.add(operator_of(ops::Link::of(attributes[link])));
  }
  return selection;
}

}  // namespace wick
