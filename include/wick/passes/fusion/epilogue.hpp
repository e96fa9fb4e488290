// Finding the nodes after a layer that its epilogue can take over.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

/// A sum with a residual, a clamp, and an activation.
struct EpilogueMatch {
  std::vector<Node> nodes;  ///< In their order, from the layer's own on.
  Value result = Value::none;
  Value residual = Value::none;
  int activation = 0;  ///< In `ops::activation_names`.
  double low = -math::infinity;
  double high = math::infinity;

  constexpr AttributeArguments attributes() const { return {activation, low, high}; }
};

/// Follows the f32 value `sum` for as long as it has one user that an epilogue can do the work of.
constexpr EpilogueMatch match_epilogue(const Graph& graph, Value sum) {
  EpilogueMatch match{.nodes = {graph.producer(sum)}, .result = sum};
  Node next = only_user(graph, sum);
  const auto take = [&] {
    match.nodes.push_back(next);
    match.result = graph.results(next)[0];
    next = only_user(graph, match.result);
  };
  if (const Value other = other_term(graph, next, sum); other != Value::none) {
    if (!have_same_type(graph, sum, other)) return match;
    match.residual = other;
    take();
  }
  if (applies(graph, next, Op::relu)) {
    match.low = 0;
    take();
  } else if (applies(graph, next, Op::clamp) || applies(graph, next, Op::hardtanh)) {
    const double low = graph.attribute(next, "min");
    const double high = graph.attribute(next, "max");
    if (math::is_nan(low) || math::is_nan(high)) return match;
    match.low = low;
    match.high = high;
    take();
  }
  for (int index = 1; index < std::ssize(ops::activation_names); ++index) {
    if (next == Node::none || !applies(graph, next, *find_operator(ops::activation_names[index]))) continue;
    if (const Span<const i64> settings = ir_of(graph).attributes_of(next); !settings.empty()) {
      const auto setting = [&](std::size_t at) {
        return at < settings.size() ? std::bit_cast<double>(settings[at]) : ops::third_epilogue_setting;
      };
      if (match.low != -math::infinity || match.high != math::infinity || setting(2) != ops::third_epilogue_setting)
        break;
      match.low = setting(0);
      match.high = setting(1);
    }
    match.activation = index;
    take();
    break;
  }
  return match;
}

}  // namespace wick::detail
