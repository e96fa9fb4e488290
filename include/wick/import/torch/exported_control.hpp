// The steps of a .pt2 graph that are not ATen's: control flow, items of lists and bounds.
#pragma once

#include <wick/import/run.hpp>
#include <wick/import/torch/aten.hpp>
#include <wick/trace/control.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::pt2 {

inline Tensors tensors_of(const Data& values) {
  Tensors all;
  for (const Datum& value : values) all.push_back(value.as_tensor());
  return all;
}

/// `values` again, with numbers where `like` has numbers.
inline Data data_like(const Tensors& values, const std::vector<bool>& is_number) {
  Data all;
  for (const Tensor& value : values)
    all.push_back(all.size() < is_number.size() && is_number[all.size()] ? Datum{scalar_of(value, {})} : Datum{value});
  return all;
}

inline std::vector<bool> numbers_among(const Data& values) {
  std::vector<bool> flags;
  for (const Datum& value : values) flags.push_back(value.is_number());
  return flags;
}

inline Data branched(const Call& a) {
  std::vector<bool> is_number;
  const auto branch = [&](std::size_t index) {
    const Data results = a.run.execute(a[index].block());
    is_number = numbers_among(results);
    return tensors_of(results);
  };
  const Tensors results = cond(a[0].operand(), [&] { return branch(1); }, [&] { return branch(2); });
  return data_like(results, is_number);
}

inline Data looped(const Call& a) {
  const std::vector<bool> is_number = numbers_among(a[2].items());
  const auto run = [&](std::size_t index, const Tensors& carried) {
    return tensors_of(a.run.execute(a[index].block(), data_like(carried, is_number)));
  };
  const auto test = [&](const Tensors& carried) {
    const Tensors answer = run(0, carried);
    if (answer.size() != 1) refuse("the condition of a loop gives one result");
    return answer[0];
  };
  return data_like(
      while_loop(test, [&](const Tensors& carried) { return run(1, carried); }, tensors_of(a[2].items())), is_number);
}

/// A graph under `torch.no_grad()` or `torch.enable_grad()`.
inline Data wrapped(const Call& a) {
  Data results = a.run.execute(a[1].block());
  static const Step detaching = aten::step_for("detach");
  for (Datum& result : results)
    if (!a[0].flag() && result.is_variable()) result = detaching.apply({a.run, detaching, {result}});
  return results;
}

WICK_HIDDEN inline constexpr Row cond_row = WICK_ROW("cond", "", branched(a));
WICK_HIDDEN inline constexpr Row loop_row = WICK_ROW("while_loop", "", looped(a));
WICK_HIDDEN inline constexpr Row wrapper_row = WICK_ROW("wrap", "", wrapped(a));
WICK_HIDDEN inline constexpr Row item_row = WICK_ROW("getitem", "", item_at(a[0].items(), a[1].integer()));
/// A number from elements, and the bound that the file or the user gives it.
WICK_HIDDEN inline constexpr Row bound_row =
    WICK_ROW("bound", "", is_symbolic(a[0]) && !a[0].is_size() ? Datum{to_size(a[0].scalar(), a[1].integer())} : a[0]);

inline Step control_step(const Row& row, Data inputs) {
  return {
      .row = &row, .apply = [](const Call& call) { return call.step.row->apply(call); }, .inputs = std::move(inputs)};
}

}  // namespace wick::detail::importer::pt2
WICK_END_COMPACT
