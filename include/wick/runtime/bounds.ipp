// A program with smaller upper bounds than it was compiled with.
#pragma once

#include <wick/bytecode/tighten.hpp>
#include <wick/runtime/messages.hpp>
#include <wick/runtime/packed_weights.hpp>

namespace wick {
namespace detail::runtime {

WICK_LAZY Status no_such_dimension(const bytecode::Image& image, std::string_view name) {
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

WICK_LAZY Status check_smaller_bound(const bytecode::Image& image, const Dimension& smaller) {
  const std::string_view name = smaller.name;
  if (!smaller.is_dynamic()) return Status::failure("with_bounds: ", smaller.size, " has no name: use wick::dim");
  i64 widest = -1;
  for (const bytecode::Function& function : entry_points(image))
    widest = std::max(widest, bound_of(image, function, name));
  if (widest < 0) return no_such_dimension(image, name);
  if (smaller.size >= 0 && smaller.size <= widest) return {};
  return Status::failure("with_bounds: the bound of ", name, " must be from 0 to ", widest, ", and is ", smaller.size);
}

/// Links an image as `like` was: with the same operators, host objects and instruction set.
WICK_LAZY Result<Program> link_like(const Linked& like, const bytecode::Image& image, Ref<Shared> owner) {
  List<NamedOperator> built_in;
  List<NamedOperator> custom;
  for (const bytecode::OperatorEntry* entry = like.image.operators.data(); const auto& op : like.analysis.operators)
    (op.is_custom ? custom : built_in).push_back({like.image.text(entry++->name), op.description, op.kernel});
  return link(image, std::move(owner), custom, like.hosts, {.operators = built_in, .chosen = like.simd},
              like.packs_weights);
}

WICK_LAZY Result<Program> tighten(const Linked& linked, std::span<const Dimension> bounds) {
  const bytecode::Image& image = whole_image(linked);
  for (const Dimension& smaller : bounds)
    if (const Status status = check_smaller_bound(image, smaller); !status) return status;
  const Ref<bytecode::Tables> tables{new bytecode::Tables{image}};
  tables->original = linked.owner;
  // The functions of interfaces stay as they are, since their names for dimensions are their own.
  for (const bytecode::Function& function : entry_points(image)) {
    Message cause;
    const Index refused = bytecode::Tightener<>{linked.view_of(function), *tables}.run(bounds, cause.text());
    if (refused == no_index) continue;
    const bytecode::Instruction& call = image.instructions[refused];
    Message message;
    write_failure(message.text(), image, call.debug, operator_name(image, function, call), cause.text().view());
    return Status::failure("with_bounds: ", message.text());
  }
  return link_like(linked, tables->image(), Ref<Shared>::share(tables.get()));
}

}  // namespace detail::runtime

WICK_LAZY_DECL Result<Program> Program::with_bounds(std::span<const Dimension> bounds) const {
  return detail::without_exceptions([&] { return detail::runtime::tighten(*linked_, bounds); });
}

WICK_LAZY_DECL Result<Program> Program::with_bounds(std::initializer_list<Dimension> bounds) const {
  return with_bounds(std::span{bounds});
}

}  // namespace wick
