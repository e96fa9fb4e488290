// The table of ONNX's operators, and what lies around each row: work on what a trace knows is done at once.
#pragma once

#include <wick/import/onnx/control.hpp>
#include <wick/import/onnx/layers.hpp>
#include <wick/import/onnx/layout.hpp>
#include <wick/import/onnx/math.hpp>
#include <wick/import/onnx/quantized.hpp>
#include <wick/import/onnx/spectral.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

inline bool is_shape(const Datum& value) {
  return !value || (value.is_variable() && !is_floating(value.dtype()) && value.tensor().numel() <= max_sizes);
}

inline Datum apply(const Call& call) {
  const Row& row = *call.step.row;
  if (row.kind == Row::Kind::control) return row.apply(call);
  if (!context.tracer) {
    // A dry run wants only types, but these follow from the values of shapes.
    const Scoped dry_run{context.is_dry, context.is_dry && !ranges::all_of(call.inputs, is_shape)};
    return row.apply(call);
  }
  if (row.kind != Row::Kind::random && ranges::all_of(call.inputs, is_known)) return AtOnce{}, row.apply(call);
  if (ranges::any_of(call.inputs, [](const Datum& input) { return input.is_size_tensor(); }))
    if (Datum sizes = computed_on_sizes(call)) return sizes;
  return call.run.simplified(row.apply(call));
}

WICK_DECL Step step_for(std::string_view name) {
  static const Table table = table_of({pointwise_rows, reduction_rows, layout_rows, spatial_rows, layer_rows,
                                       spectral_rows, quantized_rows, control_rows});
  const auto found = table.find(name);
  return found == table.end() ? Step{} : Step{found->second, apply};
}

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
