// Turning the state of a PyTorch optimiser into that of wick's. Both have `state.N.name` for parameter number N.
#pragma once

#include <wick/io/offers.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

/// Of each parameter's state in an optimiser, and null for a parameter that has none.
using Shapes = List<const Shape*>;

/// For each parameter below `top` in the order of the file, its number in the order of the module. It is empty unless
/// they are all in the file, and fit the optimiser's `shapes`.
inline Positions file_order(const ConcreteType& type, int top, const Shapes& shapes, const Offers& offers) {
  const Span<const MemberRecord> below{&type.members[top], type.members.begin() + type.members[top].end};
  if (ranges::count(below, MemberKind::parameter, &MemberRecord::kind) != std::ssize(shapes)) return {};
  Positions positions;
  for (int member = top; member < type.members[top].end; ++member) {
    if (type.members[member].kind != MemberKind::parameter) continue;
    const Shape* state = shapes[positions.size()];
    const Offer* found = offers.find(type.path(member).view());
    if ((state && *state != type.members[member].type.shape) || !found || !found->stored()) return {};
    positions.push_back(found->stored()->position);
  }
  return sorted_positions(shapes.size(), [&](std::size_t a, std::size_t b) { return positions[a] < positions[b]; });
}

/// wick's number for each of PyTorch's, or none if they are taken to be equal. PyTorch numbers parameters as its
/// state_dict lists them, a module's own before its children's, and wick as WICK_MODULE does. The file shows how they
/// differ if it holds the network too.
inline Positions parameter_numbers(const ConcreteType& type, const Shapes& shapes, const Offers& offers) {
  Positions numbers;
  for (int top = 0; top < type.members.size(); ++top) {
    Positions order = file_order(type, top, shapes, offers);
    if (order.empty()) continue;
    if (!numbers.empty() && order != numbers) return {};
    numbers = std::move(order);
  }
  return numbers;
}

/// Renumbers the offers for an optimiser of `count` parameters, whose names begin with `start`, and adds what PyTorch
/// leaves out: all the state of a parameter that was never updated, and SGD's count of steps.
inline void adapt_optimizer(Offers& offers, const ConcreteType& type, std::string_view start, std::size_t count) {
  const std::string state = concat(start, "state.");
  NameMap<std::size_t> buffers;
  for (int member = 0; member < type.members.size(); ++member) {
    if (type.members[member].kind != MemberKind::buffer) continue;
    if (const Text path = type.path(member); path.view().starts_with(state))
      buffers[path.view()] = static_cast<std::size_t>(member);
  }
  if (buffers.empty()) return;
  const auto type_of = [&type](std::size_t member) { return &type.members[static_cast<int>(member)].type; };

  Shapes shapes(count);
  for (std::size_t number = 0; number < count; ++number)
    for (const char* name : {".exp_avg", ".momentum_buffer", ".square_avg"})
      if (const std::size_t* member = buffers.find(concat(state, number, name)))
        shapes[number] = &type_of(*member)->shape;
  const Positions numbers = parameter_numbers(type, shapes, offers);
  NameMap<Offer> adapted;
  for (std::size_t number = 0; number < count; ++number) {
    const std::string from = concat(state, number, '.');
    const std::string to = concat(state, numbers.empty() ? number : numbers[number], '.');
    while (Offers::Entry* offer = offers.first_starting(from)) {
      adapted[concat(to, std::string_view{offer->name}.substr(from.size()))] = offer->value;
      offers.erase(*offer);
    }
    // SGD only asks of its count whether there was a step.
    if (adapted.contains(concat(to, "momentum_buffer"))) adapted.insert(concat(to, "step"), offer_of(1, {DType::i64}));
    if (adapted.first_starting(to)) continue;
    while (auto* buffer = buffers.first_starting(to)) {
      adapted[buffer->name] = offer_of({}, *type_of(buffer->value));
      buffers.erase(*buffer);
    }
  }
  for (const auto& [name, offer] : adapted) offers.insert(name, offer);
}

inline void adapt_optimizers(Offers& offers, const ConcreteType& type, const Contents& contents,
                             const LoadOptions& options) {
  constexpr std::string_view rate = "lr";
  for (const auto& [start, count] : contents.optimizers) {
    if (std::string name; to_module_name(concat(start, rate), options, name) && name.ends_with(rate))
      adapt_optimizer(offers, type, {name.data(), name.size() - rate.size()}, count);
  }
}

}  // namespace wick::detail::io
WICK_END_COMPACT
