// Following ONNX's int8 tensors through a graph.
#pragma once

#include <set>

#include <wick/import/onnx/operators.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

/// Which values are int8 in the file. They are i32 here, so only operators that cannot tell may read them.
class Int8Values {
 public:
  const Datum& add(const Datum& value) {
    if (value.is_register()) places_.insert(value.place());
    if (value.is_variable()) constants_.insert(value.variable());
    return value;
  }

  bool contains(const Datum& value) const {
    return value.is_register() ? places_.contains(value.place())
                               : value.is_variable() && constants_.contains(value.variable());
  }

  /// Marks the results of a step. False if it must not read its inputs.
  bool follow(const Step& step, std::string_view type) {
    const bool moves = step.row->kind == Row::Kind::movement || type == "Identity";
    const bool quantizes = type == "QuantizeLinear";
    const bool widens = is_among(type, "DequantizeLinear MatMulInteger ConvInteger Cast Shape Size");
    const auto asked = step.attributes.find("output_dtype");
    bool gives_int8 = quantizes && asked != step.attributes.end() && asked->second.integer() == int8_type;
    if (quantizes && step.inputs.size() > 2 && step.inputs[2]) gives_int8 = contains(step.inputs[2]);
    for (std::size_t index = 0; index < step.inputs.size(); ++index) {
      if (!contains(step.inputs[index]) || widens || (quantizes && index == 2)) continue;
      if (!moves || !moves_input(type, index)) return false;
      gives_int8 = true;
    }
    for (const Datum& result : step.results)
      if (gives_int8) add(result);
    return true;
  }

 private:
  std::set<std::size_t> places_;
  std::set<std::shared_ptr<Variable>> constants_;
};

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
