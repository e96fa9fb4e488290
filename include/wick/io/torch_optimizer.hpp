// The state_dict of a PyTorch optimiser: {"state": {0: {"step": ..., ...}, ...}, "param_groups": [{"lr": ..., ...}]}.
// Its tensors are found like any others. Its numbers get the names that wick's optimisers have for them.
#pragma once

#include <wick/io/pickle.hpp>
#include <wick/io/stored.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::torch {

inline bool is_number(const pickle::Value* value) {
  return value && (value->kind == pickle::Value::Kind::integer || value->kind == pickle::Value::Kind::real);
}

inline Number number_in(const pickle::Value& value) {
  return value.kind == pickle::Value::Kind::real ? Number{std::bit_cast<double>(value.number)} : Number{value.number};
}

inline bool is_nonzero(const pickle::Value* value) { return is_number(value) && number_in(*value).as<bool>(); }

/// Notes the optimiser whose names begin with `start`, given its two entries.
inline void add_optimizer(Contents& contents, std::string_view start, const pickle::Value& state,
                          const pickle::Value& groups) {
  const auto add = [&](std::string_view name, const pickle::Value* value) {
    if (is_number(value)) contents.numbers[joined(start, name)] = {number_in(*value)};
  };
  const auto refuse = [&](std::string_view why) { contents.numbers[joined(start, "lr")].obstacle = why; };
  if (groups.items.size() != 1)
    return refuse(joined("is of an optimiser with ", groups.items.size(),
                         " parameter groups, and wick's have one; name the optimiser in .skip to start it afresh"));
  const pickle::Value& group = *groups.items[0];
  if (is_nonzero(group.find("maximize"))) return refuse("is of an optimiser that maximises, and wick's minimise");
  if (const pickle::Value* parameters = group.find("params")) contents.optimizers[start] = parameters->items.size();

  if (!is_number(group.find("lr"))) refuse("is not a Python float; name it in .skip, and set it after loading");
  for (const char* name : {"lr", "weight_decay", "eps", "momentum", "dampening", "nesterov"})
    add(name, group.find(name));
  if (is_nonzero(group.find("weight_decay"))) add("decoupled_weight_decay", group.find("decoupled_weight_decay"));
  if (const pickle::Value* betas = group.find("betas"); betas && betas->items.size() == 2) {
    add("betas.0", betas->items[0]);
    add("betas.1", betas->items[1]);
  }
  // Before PyTorch 1.12, the count of steps was no tensor.
  for (std::size_t i = 0; i + 1 < state.items.size(); i += 2)
    add(joined("state.", state.items[i]->number, ".step"), state.items[i + 1]->find("step"));
}

}  // namespace wick::detail::io::torch
WICK_END_COMPACT
