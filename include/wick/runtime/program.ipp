// Linking a program, and finding its methods and slots by name.
#pragma once

#include <wick/bytecode/disassemble.hpp>
#include <wick/bytecode/verify.hpp>
#include <wick/ops/fused/links.hpp>
#include <wick/platform/float_mode.hpp>
#include <wick/runtime/linker.hpp>
#include <wick/runtime/program.hpp>

namespace wick {

WICK_DECL Result<Program> detail::link(const bytecode::Image& image, Ref<Shared> owner,
                                       detail::Span<const NamedOperator> custom_operators,
                                       detail::Span<const HostBinding> hosts, const Catalogue& catalogue,
                                       bytecode::Memory memory, bool pack_weights, runtime::CallOut call_out) {
  const FloatMode mode;
  const Result<const kernels::Simd*> simd = kernels::choose_simd(catalogue);
  if (!simd) return simd.status();
  Ref<runtime::Linked> linked = memory.make<runtime::Linked>();
  if (!linked || !linked->hosts.reserve(memory, hosts.size())) return memory.exhausted("linking a program");
  for (const HostBinding& host : hosts) linked->hosts.push(host);
  linked->image = image;
  linked->owner = std::move(owner);
  linked->simd = *simd;
  linked->packs_weights = pack_weights;
  linked->call_out = call_out;
  if (const Status verified = bytecode::verify(image, catalogue.operators, custom_operators, linked->analysis, memory);
      !verified)
    return verified;
  if (const Status status = runtime::link_verified(*linked, memory); !status) return status;
  linked->required_bytes = memory.required();
  return Program{runtime::Handle{std::move(linked)}};
}

namespace detail::runtime {

WICK_DECL bool call_out(Machine& machine, const Step& step) {
  // Neither kind of step is ever linked without a heap.
  return WICK_HAS_HEAP && (step.kind == StepKind::host ? machine.call_host(step) : machine.hold_line(step));
}

inline bool has_path(const bytecode::Image& image, Index member, std::string_view path) {
  bool matches = true;
  walk_path(image, member, [&](std::string_view piece) {
    matches = matches && path.ends_with(piece);
    if (matches) path.remove_suffix(piece.size());
  });
  return matches && path.empty();
}

}  // namespace detail::runtime

WICK_DECL std::string Slot::path() const { return path_of(linked_->image, member_); }

WICK_DECL Result<Method> Program::method(std::string_view name) const {
  const detail::bytecode::Image& image = linked_->image;
  const std::size_t count = entry_points(image).size();
  for (detail::bytecode::Index index = 0; index < count; ++index)
    if (image.text(image.functions[index].name) == name) return Method{linked_, index};
  return detail::runtime::no_such_method(image, name);
}

WICK_DECL std::vector<Method> Program::methods() const {
  std::vector<Method> all;
  const std::size_t count = entry_points(linked_->image).size();
  for (detail::bytecode::Index index = 0; index < count; ++index) all.push_back({linked_, index});
  return all;
}

WICK_DECL Result<Slot> Program::slot(std::string_view path) const {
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
  const char* separator = "";
  for (const Index member : linked_->live_slots)
    text << std::exchange(separator, ", ") << detail::bytecode::ShortPath{image, member}.view();
  return message.failure();
}

WICK_DECL std::vector<Slot> Program::slots() const {
  std::vector<Slot> all;
  for (const detail::bytecode::Index member : linked_->live_slots) all.push_back({linked_, member});
  return all;
}

WICK_DECL std::vector<Program::Member> Program::members() const {
  const detail::bytecode::Image& image = linked_->image;
  std::vector<Member> all;
  for (detail::bytecode::Index index = 0; const detail::bytecode::Member& member : image.members) {
    all.push_back({path_of(image, index++), member.kind, image.text(member.class_name)});
    if (member.type != detail::bytecode::no_index)
      all.back().spec = Spec{image.types[member.type].dtype, image.types[member.type].shape};
  }
  return all;
}

WICK_DECL std::vector<Program::Class> Program::classes() const {
  const detail::bytecode::Image& image = linked_->image;
  std::vector<Class> all;
  for (const detail::bytecode::Class& record : image.classes) {
    all.push_back({image.text(record.name), {}});
    for (const detail::bytecode::Range field : entries(image.names, record.fields))
      all.back().fields.push_back(image.text(field));
  }
  return all;
}

WICK_DECL Selection operators_of(const Program& program) {
  const detail::runtime::Linked& linked = detail::linked_of(program);
  Selection selection;
  for (std::size_t index = 0; index < linked.image.operators.size(); ++index) {
    const std::optional<detail::Op> op = detail::find_operator(linked.image.text(linked.image.operators[index].name));
    if (op && !linked.analysis.operators[index].is_custom) selection.add(*op);
  }
  const Selection used = selection;
  // An epilogue calls the vector routine of its activation, and would be many times slower without.
  for (const detail::runtime::LinkedStep& step : linked.steps) {
    if (!used.contains(step.name) || !step.description || !detail::ops::has_epilogue(*step.description)) continue;
    const auto add = [&](std::size_t attribute) {
      const char* activation = detail::ops::activation_names[linked.attributes[step.attributes.first + attribute]];
      if (const std::optional<detail::Op> op = detail::find_operator(activation)) selection.add(*op);
    };
    add(0);
    if (step.name == "expanded_depthwise") add(std::size(detail::ops::conv2d_channels_last_attributes));
  }
  // A chain calls the routines of the operators that it stands for.
  constexpr detail::Op chain = detail::Op::pointwise_chain;
  for (const detail::runtime::LinkedStep& step : linked.steps)
    for (std::size_t link = 0; selection.contains(chain) && step.name == name_of(chain) && link < step.attributes.count;
         ++link)
      selection.add(operator_of(detail::ops::Link::of(linked.attributes[step.attributes.first + link])));
  return selection;
}

WICK_DECL std::string disassemble(const Program& program) {
  const detail::runtime::Linked& linked = detail::linked_of(program);
  return detail::bytecode::disassemble(linked.image, linked.analysis);
}

}  // namespace wick
