// Turning the state of a PyTorch optimiser into that of wick's. Both have `state.N.name` for parameter number N.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include <wick/io/offers.hpp>
#include <wick/module/visit.hpp>

namespace wick::detail::io {

using Shapes = std::vector<std::optional<Shape>>;

/// For each parameter below `top` in the order of the file, its number in the order of the module. None unless they
/// are all in the file, and fit the optimiser's `shapes`, which has none for a parameter without state.
inline std::optional<std::vector<std::size_t>> file_order(const ConcreteType& type, int top, const Shapes& shapes,
                                                          const Offers& offers) {
  std::vector<int> members;
  for (int member = top; member < type.members[top].end; ++member)
    if (type.members[member].kind == MemberKind::parameter) members.push_back(member);
  if (members.size() != shapes.size()) return std::nullopt;
  std::vector<std::size_t> positions;
  for (const int member : members) {
    const Shape& shape = type.members[member].type.shape;
    if (shapes[positions.size()].value_or(shape) != shape) return std::nullopt;
    const auto found = offers.find(type.path(member).view());
    if (found == offers.end() || !found->second.stored()) return std::nullopt;
    positions.push_back(found->second.stored()->position);
  }
  std::vector<std::size_t> order(shapes.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t number) { return positions[number]; });
  return order;
}

/// wick's number for each of PyTorch's. PyTorch numbers parameters as its state_dict lists them, a module's own before
/// its children's, and wick as WICK_MODULE does. The file shows how they differ if it holds the network too.
inline std::vector<std::size_t> parameter_numbers(const ConcreteType& type, const Shapes& shapes,
                                                  const Offers& offers) {
  std::vector<std::size_t> same(shapes.size());
  std::iota(same.begin(), same.end(), std::size_t{0});
  std::optional<std::vector<std::size_t>> numbers;
  for (int top = 0; top < type.members.size(); ++top) {
    const auto order = file_order(type, top, shapes, offers);
    if (order && numbers && order != numbers) return same;
    if (order) numbers = order;
  }
  return numbers.value_or(same);
}

/// Renumbers the offers for an optimiser of `count` parameters, whose names begin with `start`, and adds what PyTorch
/// leaves out: all the state of a parameter that was never updated, and SGD's count of steps.
inline void adapt_optimizer(Offers& offers, const ConcreteType& type, const std::string& start, std::size_t count) {
  const std::string state = start + "state.";
  std::map<std::string, Type> buffers;
  for (int member = 0; member < type.members.size(); ++member) {
    if (type.members[member].kind != MemberKind::buffer) continue;
    if (const Text path = type.path(member); path.view().starts_with(state))
      buffers.emplace(path.view(), type.members[member].type);
  }
  if (buffers.empty()) return;

  Shapes shapes(count);
  for (std::size_t number = 0; number < count; ++number)
    for (const char* name : {".exp_avg", ".momentum_buffer"})
      if (const auto found = buffers.find(state + std::to_string(number) + name); found != buffers.end())
        shapes[number] = found->second.shape;
  const std::vector<std::size_t> numbers = parameter_numbers(type, shapes, offers);
  Offers adapted;
  for (std::size_t number = 0; number < count; ++number) {
    const std::string from = state + std::to_string(number) + '.';
    const std::string to = state + std::to_string(numbers[number]) + '.';
    while (has_name_starting(offers, from)) {
      auto offer = offers.extract(offers.lower_bound(from));
      offer.key().replace(0, from.size(), to);
      adapted.insert(std::move(offer));
    }
    // SGD only asks of its count whether there was a step.
    if (adapted.contains(to + "momentum_buffer")) adapted.try_emplace(to + "step", offer_of({}, {1}, {DType::i64}));
    if (has_name_starting(adapted, to)) continue;
    for (auto buffer = buffers.lower_bound(to); buffer != buffers.end() && buffer->first.starts_with(to); ++buffer)
      adapted.emplace(buffer->first, offer_of({}, StoredNumber{}, buffer->second));
  }
  offers.merge(adapted);
}

inline void adapt_optimizers(Offers& offers, const ConcreteType& type, const Contents& contents,
                             const LoadOptions& options) {
  constexpr std::string_view rate = "lr";
  for (const auto& [start, count] : contents.optimizers) {
    const std::optional<std::string> name = name_in_module(start + std::string{rate}, options);
    if (name && name->ends_with(rate))
      adapt_optimizer(offers, type, name->substr(0, name->size() - rate.size()), count);
  }
}

}  // namespace wick::detail::io
