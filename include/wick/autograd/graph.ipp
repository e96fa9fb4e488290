// A graph is differentiated by replaying it, under a tape, into a new trace.
#pragma once

#include <wick/autograd/grad.hpp>
#include <wick/trace/record.hpp>
#include <wick/trace/replay.hpp>

namespace wick::detail {

/// Gives the graph that is being traced the arguments of `source`, with their names, dimensions and defaults.
WICK_LAZY std::vector<Tensor> declare_inputs_like(GraphTracer& tracer, const Ir& source) {
  Ir& ir = tracer.ir();
  ir.characters = source.characters;
  ir.input_layout = source.input_layout;
  ir.inputs = source.inputs;
  ir.classes = source.classes;
  ir.field_names = source.field_names;
  ir.method = source.method;
  tracer.declare_dimensions_of(source);
  std::vector<Tensor> inputs;
  for (const Value input : inputs_of(source, Region::root)) {
    const NodeRecord& original = source.producer(input);
    inputs.push_back(tracer.input_like(source.type(input), source.text(original.name), source.text(original.key)));
  }
  return inputs;
}

WICK_LAZY_DECL Graph differentiate_graph(const Graph& graph, const GradientOptions& options, bool with_value) {
  const Ir& source = ir_of(graph);
  const Graph::Values placeholders = graph.inputs();
  if (options.inputs.empty() && !options.parameters) raise("grad: the options choose neither inputs nor parameters");
  for (const int input : options.inputs) {
    if (input < 0 || input >= std::ssize(placeholders))
      raise("grad: there is no input ", input, ": the graph has ", placeholders.size());
    if (ranges::count(options.inputs, input) > 1) raise("grad: input ", input, " is listed twice");
  }

  // The module is gone, so the tracer gets slots that have only a type.
  Tree module{source.module, {}};
  std::vector<TensorMember> slots;
  slots.reserve(static_cast<std::size_t>(module.type.members.size()));
  for (const MemberRecord& record : module.type.members)
    module.sites.push({&record, has_slot(record.kind) ? &slots.emplace_back(record.type) : nullptr});
  GraphTracer tracer{module, source.frames[0].method};
  std::vector<Tensor> inputs = declare_inputs_like(tracer, source);
  Pool<Tensor*> variables;
  for (const int input : options.inputs) variables.push(inputs.data() + input);
  std::vector<Tensor> values;
  const auto replay = [&] {
    values = Replay<>{graph, module}.run(inputs);
    return values.empty() ? Tensor{} : values[0];
  };
  const auto [for_inputs, for_parameters] = gradients_of(variables, options.parameters ? &module : nullptr, replay, {});

  Leaves results;
  std::vector<std::string> names;
  const auto give = [&](const Tensor& tensor, std::string name) {
    while (ranges::count(names, name) > 0) name += '_';
    results.tensors.push(tensor);
    names.push_back(std::move(name));
  };
  for (int index = 0; with_value && index < std::ssize(values); ++index)
    give(values[static_cast<std::size_t>(index)],
         index < source.output_names.size() ? std::string{source.text(source.output_names[index])} : "output");
  const std::map<Value, std::string> shown = graph.names();
  for (std::size_t index = 0; index < for_inputs.size(); ++index)
    give(for_inputs[index], "grad." + shown.at(placeholders[static_cast<std::size_t>(options.inputs[index])]));
  for (const auto& [name, gradient] : for_parameters) give(gradient, "grad." + name);
  finish(tracer, results);
  Graph result{std::move(tracer.ir())};
  result.set_outputs(result.outputs(), names);
  return result;
}

}  // namespace wick::detail
