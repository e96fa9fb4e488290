// A program with lower bounds than it was compiled with.
#pragma once

#include <wick/bytecode/tighten.hpp>
#include <wick/runtime/messages.hpp>
#include <wick/runtime/program.hpp>

namespace wick {
namespace detail::runtime {

inline Status no_such_dimension(const bytecode::Image& image, std::string_view name) {
  List<std::string_view> names;
  for (const bytecode::Function& function : entry_points(image))
    for (const Range entry : entries(image.names, function.dimensions))
      if (ranges::find(names, image.text(entry)) == names.end()) names.push_back(image.text(entry));
  Message message;
  Text& text = message.text() << "with_bounds: there is no dimension '" << name << "': the program has ";
  for (const char* separator = ""; const std::string_view known : names)
    text << std::exchange(separator, ", ") << known;
  if (names.empty()) text << "none";
  return message.failure();
}

inline Status check_lower_bound(const bytecode::Image& image, const Dimension& lower) {
  const std::string_view name = lower.name;
  if (!lower.is_dynamic()) return Status::failure("with_bounds: ", lower.size, " has no name: use wick::dim");
  std::optional<i64> widest;
  for (const bytecode::Function& function : entry_points(image))
    widest = std::max(widest, bound_of(image, function, name));
  if (!widest) return no_such_dimension(image, name);
  if (lower.size >= 0 && lower.size <= *widest) return {};
  return Status::failure("with_bounds: the bound of ", name, " must be from 0 to ", *widest, ", and is ", lower.size);
}

/// Links an image as `like` was: with the same operators, host objects and instruction set.
inline Result<Program> link_like(const Linked& like, const bytecode::Image& image, Ref<Shared> owner) {
  List<NamedOperator> built_in;
  List<NamedOperator> custom;
  for (const bytecode::OperatorEntry* entry = like.image.operators.data(); const auto& op : like.analysis.operators)
    (op.is_custom ? custom : built_in).push_back({like.image.text(entry++->name), op.description, op.kernel});
  return link(image, std::move(owner), custom, {like.hosts.begin(), like.hosts.size()}, {built_in, {like.simd}}, {},
              like.packs_weights, like.call_out);
}

inline Result<Program> tighten(const Linked& linked, std::span<const Dimension> bounds) {
  const bytecode::Image& image = linked.image;
  for (const Dimension& lower : bounds)
    if (const Status status = check_lower_bound(image, lower); !status) return status;
  const Ref<bytecode::TightenedTables> tables{new bytecode::TightenedTables{image, linked.owner}};
  // The functions of interfaces stay as they are, since their names for dimensions are their own.
  for (Index index = 0; const bytecode::Function& function : entry_points(image)) {
    Message cause;
    const Index refused = bytecode::Tightener{image, linked.analysis, index++, *tables}.run(bounds, cause.text());
    if (refused == no_index) continue;
    const bytecode::Instruction& call = image.instructions[refused];
    Message message;
    write_failure(message.text(), image, call.debug, operator_name(image, function, call), cause.text().view());
    return Status::failure("with_bounds: ", message.text());
  }
  return link_like(linked, tables->over(image), Ref<Shared>::share(tables.get()));
}

}  // namespace detail::runtime

WICK_DECL Result<Program> Program::with_bounds(std::span<const Dimension> bounds) const {
  return detail::without_exceptions([&] { return detail::runtime::tighten(*linked_, bounds); });
}

}  // namespace wick
