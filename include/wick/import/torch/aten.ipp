// The table of ATen's operators, and what lies around each row: views, and writing in place.
#pragma once

#include <wick/import/torch/aten.hpp>
#include <wick/import/torch/layers.hpp>
#include <wick/import/torch/layout.hpp>
#include <wick/import/torch/math.hpp>
#include <wick/import/torch/python.hpp>
#include <wick/import/torch/spectral.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::aten {

inline const Row* row_named(std::string_view name) {
  static const Table table = table_of(
      {pointwise_rows, reduction_rows, layout_rows, factory_rows, layer_rows, window_rows, spectral_rows, python_rows});
  const auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

inline bool is_python(const Row& row) {
  return !std::less{}(&row, +python_rows) && std::less{}(&row, std::end(python_rows));
}

inline bool is_view(const Row& row) {
  return row.kind == Row::Kind::view || row.kind == Row::Kind::reshape || row.kind == Row::Kind::may_copy;
}

inline bool are_contiguous(const Data& values) {
  return ranges::all_of(values, [](const Datum& value) {
    if (value.is_variable()) return value.variable()->is_contiguous;
    return !value.is_list() || ranges::all_of(value.items(), [](const Datum& item) {
      return !item.is_variable() || item.variable()->is_contiguous;
    });
  });
}

/// Whether the call asks for channels_last.
inline bool reorders(const Call& call) {
  if (!std::string_view{call.step.row->parameters}.ends_with("memory_format")) return false;
  const Datum& format = call[pieces_of(call.step.row->parameters).size() - 1];
  return format.is_number() && format.integer() > 1;
}

/// The row that computes a call which takes or gives a complex tensor, if there is one.
inline const Row* complex_row(const Call& call) {
  const Row* const row = call.step.row;
  if (!std::less{}(row, +spectral_rows) && std::less{}(row, std::end(spectral_rows))) return row;
  if (!call[0].is_complex() && !call[1].is_complex()) return nullptr;
  for (const Row& other : complex_rows)
    for (const std::string_view name : pieces_of(other.names))
      if (row_named(name) == row) return &other;
  return nullptr;
}

inline Datum apply_complex(const Row& row, const Call& call) {
  Datum result = row.apply(call);
  if (result.is_variable()) result.variable()->is_contiguous = false;
  return result;
}

inline Datum apply_copying(const Call& call) {
  if (const Row* other = complex_row(call)) return apply_complex(*other, call);
  const Row& row = *call.step.row;
  Datum result = row.apply(call);
  if (!result.is_variable() && !result.is_list()) return result;
  // Python's operators pass values on as they are, and so does a conversion that has nothing to do.
  if (is_python(row)) return result;
  if (result.is_variable() && call[0].is_variable() && result.variable() == call[0].variable() && !reorders(call))
    return result;
  result = call.run.simplified(result.is_list() ? result : Datum{result.tensor()});
  if (row.kind != Row::Kind::strided && are_contiguous(call.inputs) && !reorders(call)) return result;
  for (const Datum& each : result.is_list() ? result.items() : Data{result})
    if (each.is_variable()) each.variable()->is_contiguous = false;
  return result;
}

/// The cheap ways to put a view back.
inline std::function<Tensor(const Tensor&, const Tensor&)> inverse_of(const Call& call) {
  static const Row* const slicing = row_named("slice.Tensor");
  static const Row* const selecting = row_named("select.int");
  const Row* const row = call.step.row;
  if (row->kind != Row::Kind::view) return [](const Tensor& base, const Tensor& view) { return view_as(view, base); };
  if (row != slicing && row != selecting) return {};
  return [row, dim = call[1], start = call[2], end = call[3], step = call[4]](const Tensor& base, const Tensor& view) {
    if (row == selecting) return select_scatter(base, view, dim.integer(), start.size());
    return slice_scatter(base, view, dim.integer(0), start.maybe_size(), slice_end(end), step.integer(1));
  };
}

inline Datum apply_viewing(const Call& call) {
  if (const Row* other = complex_row(call)) return apply_complex(*other, call);
  const Row& row = *call.step.row;
  const Datum result = call.run.simplified(row.apply(call));
  const std::shared_ptr<Variable>& base = call[0].variable();
  // `view_as` and its like read only the shape of their second tensor, which a write never changes.
  const auto rest = std::make_shared<Data>(call.inputs);
  (*rest)[0] = {};
  const Data views = result.is_list() ? result.items() : Data{result};
  for (std::size_t index = 0; index < views.size(); ++index) {
    const auto look = [&run = call.run, &step = call.step, rest, index](const Tensor& whole) {
      Call again{run, step, *rest};
      again.inputs[0] = whole;
      const Datum taken = step.row->apply(again);
      return taken.is_list() ? taken.items()[index].tensor() : taken.tensor();
    };
    const bool is_ordered = base->is_contiguous && !reorders(call);
    Variable& view = *views[index].variable();
    view.make_view_of(base, {look, inverse_of(call), row.kind == Row::Kind::may_copy && !is_ordered});
    view.is_contiguous = row.kind != Row::Kind::view && is_ordered;
  }
  return result;
}

inline Datum apply_in_place(const Call& call) {
  const Datum result = call.run.simplified(call.step.row->apply(call).tensor());
  const Tensor& before = call(0);
  if (category(result.tensor().dtype()) > category(before.dtype()))
    refuse("a result of ", result.tensor().dtype(), " cannot be written to a tensor of ", before.dtype());
  const Tensor after = to(result.tensor(), before.dtype());
  call[0].variable()->set(raw_shape(after) == raw_shape(before) ? after : expand_as(after, before));
  return call[0];
}

WICK_DECL Step step_for(std::string_view name) {
  if (const Row* row = row_named(name)) return {row, is_view(*row) ? apply_viewing : apply_copying};
  const std::string_view base = name.substr(0, name.find('.'));
  const std::string_view overload = name.substr(base.size());
  const auto stem = [&](std::size_t cut) { return row_named(concat(base.substr(0, base.size() - cut), overload)); };
  if (const Row* row = base.ends_with("_copy") ? stem(5) : nullptr; row && is_view(*row)) return {row, apply_copying};
  const Row* row = base.ends_with('_') ? stem(1) : nullptr;
  if (name == "pow_.Scalar" || name == "pow_.Tensor") row = row_named("pow.Tensor_Tensor");
  if (base.starts_with("__i")) row = row_named(concat("__", name.substr(3)));
  return row && !is_view(*row) ? Step{row, apply_in_place} : Step{};
}

WICK_DECL bool writes(const Step& step) { return step.apply == apply_in_place; }

WICK_DECL bool aliases(const Step& step) {
  const std::string_view names = step.row->names;
  return step.apply != apply_copying || names.starts_with("to.") || names.starts_with("alias") ||
         names.ends_with("dropout");
}

WICK_DECL bool gives_tuple(const Step& step) {
  const Row* const row = step.row;
  return !is_python(*row) && !is_view(*row) && row != row_named("meshgrid") && row != row_named("broadcast_tensors") &&
         row != row_named("where");
}

WICK_DECL bool draws(const Step& step) {
  if (step.row->kind == Row::Kind::random) return true;
  const std::vector<std::string_view> parameters = pieces_of(step.row->parameters);
  bool has_rate = false;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const bool is_rate =
        parameters[index].starts_with("dropout") || std::string_view{step.row->names}.ends_with("dropout");
    if (!is_rate && parameters[index] != "train") continue;
    if (index >= step.inputs.size() || !step.inputs[index] ||
        (step.inputs[index].is_number() && !step.inputs[index].flag()))
      return false;
    has_rate = true;
  }
  return has_rate;
}

}  // namespace wick::detail::importer::aten
WICK_END_COMPACT
