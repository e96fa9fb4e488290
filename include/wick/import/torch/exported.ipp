// The .pt2 archives of torch.export.save: a graph in JSON, whose signature says which inputs are weights.
#pragma once

#include <wick/import/readers.hpp>
#include <wick/import/torch/exported_graph.hpp>
#include <wick/import/torch/exported_sizes.hpp>
#include <wick/import/torch/exported_weights.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {
namespace pt2 {

inline constexpr i64 schema_major = 8;

class ProgramReader {
 public:
  ProgramReader(io::zip::Archive& archive, std::string_view folder, ModelBuilder& builder)
      : builder_{builder}, weights_{archive, folder, builder} {}

  void read(const Json& program, const ImportOptions& options) {
    if (const i64 major = integer_of(program.at("schema_version").at("major")); major != schema_major)
      refuse("its schema has version ", major, ", and wick reads version ", schema_major, ", from PyTorch 2.6 on");
    const Json& module = program.at("graph_module");
    const Json& graph = module.at("graph");
    sources_ = input_sources(module.at("module_call_graph").at(0).at("signature"));
    for (const Json& spec : items_of(module.at("signature").at("input_specs"))) read_input(spec, graph);
    conditions_->finish(program, builder_);

    GraphReader reader{builder_, element_bounds(program, options)};
    Block block = reader.read(graph, names_);
    block.inputs = inputs_;
    const Data outputs = std::exchange(block.outputs, {});
    std::set<std::size_t> assigned;
    for (std::size_t index = 0; const Json& spec : items_of(module.at("signature").at("output_specs")))
      read_output(spec, outputs.at(index++), block, assigned);
    settle_constants(block, [&](Register place) {
      return reader.is_written(place) || assigned.contains(static_cast<std::size_t>(place));
    });

    method_.body = [block = ModelBuilder::close(std::move(block)), conditions = conditions_, is_number = is_number_](
                       Run& run, const Data& given) {
      Data inputs = given;
      for (std::size_t index = 0; index < inputs.size(); ++index)
        if (is_number[index]) inputs[index] = inputs[index].scalar();
      conditions->check(inputs);
      return run.execute(*block, inputs);
    };
    builder_.model.methods.push_back(std::move(method_));
  }

 private:
  /// Of the symbols for numbers that come from elements and cannot be negative.
  ByName<i64> element_bounds(const Json& program, const ImportOptions& options) {
    ByName<i64> bounds;
    for (const auto& [symbol, range] : program.at("range_constraints").get_ref<const Json::object_t&>()) {
      if (!symbol.starts_with('u')) continue;
      if (range.at("min_val").is_number() && integer_of(range.at("min_val")) >= 0 && upper_end(range))
        bounds[symbol] = *upper_end(range);
      for (const Dimension& given : options.bounds)
        if (symbol == std::string_view{given.name}) bounds[symbol] = builder_.model.bounds[symbol] = given.size;
    }
    return bounds;
  }

  void read_input(const Json& spec, const Json& graph) {
    const auto [kind, value] = choice_of(spec);
    if (kind == "user_input" || kind == "constant_input") {
      const std::string source = leaves_ < sources_.size() ? sources_[leaves_] : "";
      ++leaves_;
      if (kind == "user_input" && GraphReader::name_in(value.at("arg"))) read_port(value.at("arg"), source, graph);
      return;
    }
    const std::string& name = text_of(value.at("arg").at("name"));
    Datum& place = names_[name];
    if (kind != "parameter" && kind != "buffer" && kind != "tensor_constant") {
      builder_.unsupported(concat("an input of the kind ", kind), name);
      return;
    }
    const std::string& path = text_of(value.at(concat(kind, "_name")));
    // Tied tensors are one member, under their first name.
    Datum& tied = tied_[weights_.identity(path)];
    if (tied) {
      place = paths_[path] = tied;
      return;
    }
    const Tensor tensor = weights_.read(path);
    if (kind == "parameter") {
      const bool is_frozen = graph.at("tensor_values").at(name).at("requires_grad") == false;
      tied = builder_.add_slot(path, MemberKind::parameter, tensor, is_frozen);
    } else if (kind == "buffer" && value.at("persistent") == true) {
      tied = builder_.add_slot(path, MemberKind::buffer, tensor);
    } else {
      tied = loose_.emplace_back(path, tensor, builder_.new_register()).place;
    }
    place = paths_[path] = tied;
  }

  void read_port(const Json& argument, const std::string& source, const Json& graph) {
    const std::string& name = *GraphReader::name_in(argument);
    const std::string_view kind = choice_of(argument).first;
    const std::size_t index = inputs_.size();
    names_[name] = inputs_.emplace_back(builder_.new_register());
    Port& port = method_.inputs.emplace_back(Port{name});
    is_number_.push_back(kind != "as_tensor");
    if (kind == "as_sym_int") {
      port = {name, DType::i64, std::vector<PortSize>{}};
      return conditions_->add_number(index, name, source, graph.at("sym_int_values").at(name));
    }
    if (kind != "as_tensor") return builder_.unsupported(concat("an input ", kind), name);
    const Json& meta = graph.at("tensor_values").at(name);
    port.dtype = dtype_of(meta.at("dtype"));
    port.sizes = conditions_->add_input(index, name, source, meta.at("sizes"));
    if (!port.dtype) builder_.unsupported(type_name_of(meta.at("dtype")), name);
    builder_.check_port(port);
  }

  void read_output(const Json& spec, const Datum& output, Block& block, std::set<std::size_t>& assigned) {
    const auto [kind, value] = choice_of(spec);
    if (kind == "user_output") {
      if (!output) return;
      const std::string* const name = GraphReader::name_in(value.at("arg"));
      method_.outputs.push_back(name ? *name : concat("output.", block.outputs.size()));
      return block.outputs.push_back(output);
    }
    if (!kind.ends_with("_mutation")) return builder_.unsupported(concat("an output of the kind ", kind), "the end");
    // After run_decompositions(), nothing is written in place, and the new values are outputs.
    const std::string& name = text_of(value.at(concat(kind.substr(0, kind.size() - 9), "_name")));
    const Datum target = kind == "user_input_mutation" ? names_[name] : paths_[name];
    assigned.insert(target.place());
    if (output.is_register() && !copied_.contains(output.place())) {
      // One output may be what another replaces, so all are read before any is written.
      Step& copy = *block.steps.insert(block.steps.end() - writes_, aten::step_for("clone"));
      copy.inputs = {output};
      copy.results = {copied_[output.place()] = builder_.new_register()};
    }
    Step& step = block.steps.emplace_back(aten::step_for("copy_"));
    step.name = name;
    step.inputs = {target, copied_[output.place()]};
    ++writes_;
  }

  /// A tensor that checkpoints do not keep is a state if the model writes it, and otherwise a constant.
  void settle_constants(Block& block, const std::function<bool(Register)>& is_written) {
    std::vector<Step> steps;
    for (const auto& [path, tensor, place] : loose_) {
      Step& step = steps.emplace_back(aten::step_for("alias"));
      step.results = {place};
      step.inputs = {is_written(place) ? builder_.add_slot(path, MemberKind::state, tensor) : Datum::constant(tensor)};
      if (!is_written(place)) builder_.mix(tensor);
    }
    block.steps.insert(block.steps.begin(), steps.begin(), steps.end());
  }

  struct Loose {
    std::string path;
    Tensor value;
    Register place;

    Loose(std::string name, const Tensor& tensor, Register at) : path{std::move(name)}, value{tensor}, place{at} {}
  };

  ModelBuilder& builder_;
  Weights weights_;
  Method method_;
  std::shared_ptr<Conditions> conditions_ = std::make_shared<Conditions>();
  GraphReader::Names names_;
  ByName<Datum> paths_;
  ByName<Datum> tied_;
  std::vector<Loose> loose_;
  std::vector<Register> inputs_;
  std::vector<bool> is_number_;
  std::vector<std::string> sources_;
  std::size_t leaves_ = 0;
  std::map<std::size_t, Datum> copied_;
  std::ptrdiff_t writes_ = 0;
};

}  // namespace pt2

WICK_DECL Model read_exported_program(io::zip::Archive& archive, std::string_view folder,
                                      const ImportOptions& options) {
  const io::Source& source = *archive.source();
  ModelBuilder builder{source, ".pt2"};
  std::string entry = concat(folder, "serialized_exported_program.json");
  if (!archive.records().contains(entry)) entry = concat(folder, "models/model.json");
  if (!archive.records().contains(entry))
    source.fail("this .pt2 archive has no models/model.json: wick reads what torch.export.save writes, and not a ",
                "package of compiled code or of several models");
  const std::string text = pt2::whole_entry(archive, entry, pt2::max_json_bytes);
  builder.mix(text);
  try {
    pt2::ProgramReader{archive, folder, builder}.read(pt2::parse_json(text), options);
  } catch (const Failure& failure) {
    source.fail(failure.parts.cause);
  } catch (const pt2::Json::exception& error) {
    builder.damaged(std::string_view{error.what()}.substr(0, 300));
  } catch (const std::out_of_range&) {
    builder.damaged("a list is too short");
  }
  return builder.finish();
}

}  // namespace wick::detail::importer
WICK_END_COMPACT
