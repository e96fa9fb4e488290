// Calling, tracing and describing an imported model.
#pragma once

#include <mutex>
#include <set>

#include <wick/import/run.hpp>

WICK_BEGIN_COMPACT
namespace wick {
namespace detail::importer {

WICK_DECL Size bounded_size(const Scalar& integer) { return Run::current().bounded(integer); }

inline void check_count(const Method& method, std::size_t count) {
  if (count == method.inputs.size() || (count < method.inputs.size() && method.inputs[count].is_optional)) return;
  Text names;
  for (const Port& port : method.inputs) names.write(names.empty() ? ": " : ", ", port.name);
  refuse("the model is given ", count, count == 1 ? " input" : " inputs", ", and takes ", method.inputs.size(),
         names.view());
}

inline void check_input(const Port& port, const Tensor& input) {
  if (!input.defined()) refuse("input ", port.name, ": ", undefined_cause);
  if (port.dtype && input.dtype() != *port.dtype)
    refuse("input ", port.name, " is ", *port.dtype, " in the model, and is given as ", input.dtype());
  if (!port.sizes) return;
  if (std::cmp_not_equal(input.dim(), port.sizes->size()))
    refuse("input ", port.name, " has ", port.sizes->size(), " dimensions in the model, and is given ", input.dim());
  for (int dim = 0; const PortSize& size : *port.sizes) {
    if (size.fixed >= 0 && raw_shape(input)[dim] != size.fixed)
      require_equal(input, input.size(dim), size.fixed,
                    concat("dimension ", dim, " of input ", port.name, " is fixed in the model").c_str());
    ++dim;
  }
}

inline void flatten_into(Tensors& results, const Datum& value, int depth = 0) {
  if (value.is_tensor() || value.is_number()) results.push_back(value.as_tensor());
  else if (value.is_text() || depth > max_nesting) refuse("the model gives a result that is no tensor or number");
  if (!value.is_list()) return;
  const bool is_dictionary = value.container().kind == Items::Kind::dictionary;
  for (std::size_t index = is_dictionary ? 1 : 0; index < value.items().size(); index += is_dictionary ? 2 : 1)
    flatten_into(results, value.items()[index], depth + 1);
}

/// Gives the results with their names.
inline std::pair<Tensors, std::vector<std::string>> call_model(const Imported& module, const Method& method,
                                                               const Tensors& inputs) {
  check_count(method, inputs.size());
  Run run{module};
  Data arguments;
  for (const Tensor& input : inputs) {
    check_input(method.inputs[arguments.size()], input);
    // Otherwise a trace would take a real input for one of the model's constants.
    arguments.emplace_back(context.tracer ? context.tracer->lift(input) : input);
    run.remember(arguments.back().tensor());
  }
  Tensors results;
  flatten_into(results, method.body(run, arguments));
  std::vector<std::string> names = method.outputs;
  if (names.size() != results.size()) {
    names.clear();
    while (names.size() < results.size())
      names.push_back(results.size() == 1 ? "output" : concat("output.", names.size()));
  }
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (!arguments[index].variable()->was_written()) continue;
    results.push_back(arguments[index].tensor());
    names.push_back(concat(method.inputs[index].name, ".written"));
  }
  return {results, names};
}

inline const Model& model_of(const Imported& module) {
  if (!module.wick_model) raise("this Imported holds no model: assign it what import_model gives");
  return *module.wick_model;
}

/// Dimensions with one name have one size, so a name that is too long for a `Dimension` ends in a hash of the whole.
inline std::string short_name(const std::string& name) {
  if (name.size() <= Dimension::max_name) return name;
  const std::string end = concat('_', static_cast<std::uint32_t>(split_mix(hash_text(name), 0)));
  return name.substr(0, Dimension::max_name - end.size()) + end;
}

/// A graph borrows the name of its method, and may outlive the model.
inline const char* lasting_name(std::string_view name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock{mutex};
  return names.emplace(name).first->c_str();
}

WICK_DECL Graph trace_method(const Imported& module, std::string_view name, const std::vector<Spec>& specs,
                             bool is_canonical) {
  const FloatMode mode;
  const Method& method = model_of(module).method(name);
  check_count(method, specs.size());
  const Box<Imported> copy{module};
  GraphTracer tracer{tree_of(*copy), lasting_name(name)};
  InputBuilder builder{tracer};
  Tensors inputs;
  Text schema;
  schema << name << '(';
  for (const Spec& spec : specs) {
    const std::string& port = method.inputs[inputs.size()].name;
    schema.write(inputs.empty() ? "" : ", ", "Tensor ", port);
    inputs.push_back(builder.argument<Tensor>(spec, port));
  }
  const auto [results, names] = call_model(*copy, method, inputs);
  Ir& ir = tracer.ir();
  schema << (results.size() == 1 ? ") -> " : ") -> (");
  for (const std::string& output : names) {
    schema << (ir.output_names.empty() ? "Tensor" : ", Tensor");
    ir.output_names.push(store_text(ir.characters, output));
  }
  ir.method.schema = store_text(ir.characters, (schema << (results.size() == 1 ? "" : ")")).view());
  const Leaves leaves{pool_of<Tensor>(results), {}};
  if (is_canonical) {
    finish(tracer, leaves);
  } else {
    Recorder::Outcome outcome;
    tracer.recorder.close(tracer.values_of(leaves.tensors, {}), 0, outcome);
  }
  return Graph{std::move(ir)};
}

}  // namespace detail::importer

WICK_DECL std::vector<Tensor> Imported::run(std::string_view method, const std::vector<Tensor>& inputs) const {
  return detail::importer::call_model(*this, detail::importer::model_of(*this).method(method), inputs).first;
}

WICK_DECL std::vector<std::string> Imported::input_names(std::string_view method) const {
  std::vector<std::string> names;
  for (const auto& port : detail::importer::model_of(*this).method(method).inputs) names.push_back(port.name);
  return names;
}

WICK_DECL std::string Imported::describe() const {
  using namespace detail::importer;
  const Model& model = model_of(*this);
  detail::Text text;
  text << model.format << " model\n";
  for (const detail::importer::Method& method : model.methods) {
    text << "method " << method.name << '\n';
    for (const Port& port : method.inputs) {
      text << "  input   " << port.name << (port.is_optional ? " (optional)" : "");
      if (port.dtype) text << ": " << *port.dtype;
      for (std::size_t dim = 0; port.sizes && dim < port.sizes->size(); ++dim) {
        const PortSize& size = (*port.sizes)[dim];
        text << (dim == 0 ? "[" : ", ") << (size.fixed >= 0 ? detail::concat(size.fixed) : size.name);
        if (const auto bound = model.bounds.find(size.name); bound != model.bounds.end()) text << "<=" << bound->second;
        text << (dim + 1 == port.sizes->size() ? "]" : "");
      }
      text << '\n';
    }
    for (const std::string& output : method.outputs) text << "  output  " << output << '\n';
  }
  text << "operators\n";
  for (const auto& [name, count] : model.operators) text << "  " << name << " (" << count << ")\n";
  return std::string{text.view()};
}

WICK_DECL std::vector<Spec> Imported::input_specs(std::string_view method) const {
  const detail::importer::Model& model = detail::importer::model_of(*this);
  std::vector<Spec> specs;
  for (const detail::importer::Port& port : model.method(method).inputs) {
    if (port.is_optional) break;
    if (!port.dtype || !port.sizes)
      detail::raise("the file does not give the type and shape of input ", port.name,
                    ": pass specs or examples, as in compile(net, std::vector{x})");
    Spec& spec = specs.emplace_back(Spec{*port.dtype});
    for (const detail::importer::PortSize& size : *port.sizes) {
      const int dim = spec.dimensions.rank++;
      Dimension& dimension = spec.dimensions.list[dim] = size.fixed;
      if (size.fixed >= 0) continue;
      const auto bound = model.bounds.find(size.name);
      if (bound == model.bounds.end() && !model.default_bound)
        detail::raise("the size ", size.name, ", dimension ", dim, " of input ", port.name,
                      ", has no bound: give import_model {.bounds = {wick::dim(\"", size.name,
                      "\", 64)}} or a default_bound");
      dimension.size = bound == model.bounds.end() ? *model.default_bound : bound->second;
      detail::importer::short_name(size.name).copy(dimension.name, Dimension::max_name);
    }
  }
  return specs;
}

}  // namespace wick
WICK_END_COMPACT
