// The graphs of a .pt2 file, as blocks of steps.
#pragma once

#include <algorithm>

#include <wick/import/builder.hpp>
#include <wick/import/torch/exported_control.hpp>
#include <wick/import/torch/exported_json.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::pt2 {

class GraphReader {
 public:
  using Names = ByName<Datum>;

  /// `bounds` are those of the symbols that stand for numbers from elements.
  GraphReader(ModelBuilder& builder, ByName<i64> bounds) : builder_{builder}, bounds_{std::move(bounds)} {}

  /// `names` has the graph's inputs.
  Block read(const Json& graph, Names names, int frame = 0) {
    const Scoped deeper{depth_, depth_ + 1};
    builder_.require_shallow(depth_, "graphs");
    Block block;
    for (const Json& node : items_of(graph.at("nodes"))) read_node(node, graph, names, frame, block);
    for (const Json& output : items_of(graph.at("outputs"))) block.outputs.push_back(argument(output, names));
    return block;
  }

  /// Whether a step that was read so far writes to the tensor in `place`, or to a view of it.
  bool is_written(Register place) const { return written_.contains(static_cast<std::size_t>(place)); }

  /// The name of a value that `argument` defines or reads, or null if it is a constant.
  static const std::string* name_in(const Json& argument) {
    const auto [kind, value] = choice_of(argument);
    if (!value.is_object()) return nullptr;
    for (const char* key : {"name", "as_name"})
      if (value.contains(key) && kind != "as_graph") return &text_of(value.at(key));
    return nullptr;
  }

 private:
  void read_node(const Json& node, const Json& graph, Names& names, int outer_frame, Block& block) {
    std::string_view target = text_of(node.at("target"));
    for (const std::string_view start : {"torch.ops.", "aten."})
      if (target.starts_with(start)) target.remove_prefix(start.size());
    if (target.ends_with(".default")) target.remove_suffix(8);
    builder_.count_step(target);
    const Json::array_t& outputs = items_of(node.at("outputs"));
    const std::string* const first = outputs.empty() ? nullptr : name_in(outputs[0]);
    const std::string name = node.value("name", Json{}).is_string() ? text_of(node.at("name")) : first ? *first : "?";
    node_name_ = name;

    const int frame = frame_of(node, outer_frame);
    const bool is_control = target.starts_with("higher_order.");
    Step step = is_control ? read_control(target.substr(13), items_of(node.at("inputs")), names, frame)
                           : read_call(target, node, graph, names);
    if (!step.row)
      builder_.unsupported(
          concat("the operator ", target.find('.') == target.rfind('.') && !is_control ? "aten." : "", target), name);
    step.name = concat(name, " (", target, ')');
    step.frame = frame;
    step.has_many_results = outputs.size() > 1 || (is_control && outputs.size() == 1 && first);
    for (const Json& output : outputs) step.results.push_back(define(output, names));
    if (step.row && !is_control && step.row != &item_row) note_effects(step);
    block.steps.push_back(std::move(step));
    if (first && choice_of(outputs[0]).first == "as_sym_int") bound_result(graph, *first, names, block);
  }

  Step read_call(std::string_view target, const Json& node, const Json& graph, const Names& names) {
    const bool is_item = target == "_operator.getitem";
    Step step = is_item ? control_step(item_row, {}) : aten::step_for(target);
    // Later nodes read the result, so a change of shape in place is a plain view.
    if (const std::size_t end = std::min(target.find('.'), target.size());
        !step.row && target.substr(0, end).ends_with('_'))
      step = aten::step_for(concat(target.substr(0, end - 1), target.substr(end)));
    if (target == "contiguous") step = aten::step_for("clone");
    if (!step.row) return step;
    // Only the operators of Python are called by position alone.
    const bool is_python = !text_of(node.at("target")).starts_with("torch.ops.");
    const std::vector<std::string_view> parameters = pieces_of(step.row->parameters);
    for (const Json& input : items_of(node.at("inputs"))) {
      const std::string& name = text_of(input.at("name"));
      const auto is_named = [&](std::string_view spellings) {
        return ranges::count(pieces_of(spellings, '|'), name) != 0;
      };
      const auto place = is_python
                             ? step.inputs.size()
                             : static_cast<std::size_t>(ranges::find_if(parameters, is_named) - parameters.begin());
      if (!is_python && place == parameters.size())
        builder_.unsupported(concat("the argument ", name, " of aten.", target), node_name_);
      step.inputs.resize(std::max(step.inputs.size(), place + 1));
      step.inputs[place] = argument(input.at("arg"), names);
    }
    if (target.starts_with("as_strided")) note_memory_order(step, graph, node.at("inputs").at(0).at("arg"));
    return step;
  }

  /// A nested graph gets all that it reads as operands. Those that never change are read where they are.
  Step read_control(std::string_view kind, const Json::array_t& inputs, const Names& names, int frame) {
    const auto value = [&](std::size_t index) { return argument(inputs.at(index).at("arg"), names); };
    const auto nested = [&](std::size_t index, std::size_t carried, const Data& operands) {
      const Json& graph = inputs.at(index).at("arg").at("as_graph").at("graph");
      std::vector<Register> own;
      Names inner;
      for (std::size_t at = 0; const Json& input : items_of(graph.at("inputs"))) {
        if (at < carried) own.push_back(builder_.new_register());
        if (const std::string* name = name_in(input))
          inner[*name] = at < carried ? own.back() : operands.at(at - carried);
        ++at;
      }
      Block block = read(graph, std::move(inner), frame);
      block.inputs = own;
      return Datum{ModelBuilder::close(std::move(block))};
    };
    if (kind == "cond")
      return control_step(cond_row, {value(0), nested(1, 0, value(3).items()), nested(2, 0, value(3).items())});
    if (kind == "while_loop") {
      const Datum carried = value(2);
      const Datum others = value(3);
      const std::size_t count = carried.items().size();
      return control_step(loop_row, {nested(0, count, others.items()), nested(1, count, others.items()), carried});
    }
    const bool is_autocast = kind == "wrap_with_autocast";
    if (is_autocast ? value(2).flag() : kind != "wrap_with_set_grad_enabled") return {};
    const std::size_t place = is_autocast ? 4 : 1;
    Data operands;
    for (std::size_t index = place + 1; index < inputs.size(); ++index) operands.push_back(value(index));
    return control_step(wrapper_row, {is_autocast ? true : value(0), nested(place, 0, operands)});
  }

  Datum argument(const Json& json, const Names& names) {
    const auto [kind, value] = choice_of(json);
    return value_of(kind, value, names);
  }

  Datum value_of(std::string_view kind, const Json& value, const Names& names) {
    if (kind == "as_none") return {};
    if (value.is_array()) {
      Data items;
      for (const Json& item : items_of(value))
        items.push_back(item.is_array() ? value_of(kind, Json::object(), names)
                                        : value_of(kind.substr(0, kind.size() - 1), item, names));
      return items;
    }
    if (kind == "as_tensor" || kind == "as_name") {
      const std::string& name = text_of(kind == "as_name" ? value : value.at("name"));
      const auto found = names.find(name);
      if (found == names.end()) builder_.damaged(node_name_, " reads ", name, ", which nothing defines");
      return found->second;
    }
    if (kind.starts_with("as_sym_") || kind == "as_optional_tensor") return argument(value, names);
    if (kind == "as_int" || kind == "as_memory_format")
      return kind == "as_int" ? integer_of(value) : memory_format(value);
    if (kind == "as_bool") return value.get<bool>();
    if (kind == "as_string") return text_of(value);
    if (kind == "as_device") return std::string{"cpu"};
    if (kind == "as_layout" && value == 7) return 0;
    if (kind == "as_float" && value.is_number()) return value.get<double>();
    if (kind == "as_float")
      return value == "NaN" ? math::not_a_number : value == "Infinity" ? math::infinity : -math::infinity;
    if (kind == "as_scalar_type") {
      if (const std::optional<DType> dtype = dtype_of(value)) return aten::scalar_types[static_cast<int>(*dtype)];
    }
    builder_.unsupported(kind == "as_scalar_type" ? type_name_of(value) : concat("an argument ", kind), node_name_);
    return {};
  }

  /// As `c10::MemoryFormat`: contiguous, preserved, or channels last.
  static i64 memory_format(const Json& value) { return value == 1 ? 0 : value == 4 ? 1 : 2; }

  Datum define(const Json& output, Names& names) {
    if (const std::string* name = name_in(output)) return names[*name] = builder_.new_register();
    const auto [kind, value] = choice_of(output);
    if (kind != "as_tensors") return {};
    Data places;
    for (const Json& item : items_of(value))
      places.push_back(names[text_of(item.at("name"))] = builder_.new_register());
    return places;
  }

  /// A node's stack is `key,path,class;...`, from the model itself to the innermost module.
  int frame_of(const Json& node, int outer) {
    const Json& metadata = node.at("metadata");
    if (!metadata.contains("nn_module_stack")) return outer;
    int frame = 0;
    const std::vector<std::string_view> calls = pieces_of(text_of(metadata.at("nn_module_stack")), ';');
    builder_.require_shallow(calls.size(), "modules");
    for (const std::string_view call : calls) {
      const std::vector<std::string_view> fields = pieces_of(call, ',');
      if (fields.size() != 3 || fields[1].starts_with("_empty_nn_module_stack"))
        return frame == 0 ? last_frame_ : frame;
      const int scope = builder_.scope_at(fields[1]);
      builder_.model.scopes[static_cast<std::size_t>(scope)].class_name = fields[2];
      if (scope > 0) frame = builder_.frame_at(frame, scope, fields[0]);
    }
    return last_frame_ = frame;
  }

  void note_effects(const Step& step) {
    builder_.model.is_random |= aten::draws(step);
    if (step.inputs.empty() || !step.inputs[0].is_register()) return;
    const auto base = bases_.find(step.inputs[0].place());
    const std::size_t whole = base == bases_.end() ? step.inputs[0].place() : base->second;
    if (aten::writes(step)) written_.insert(whole);
    if (!aten::aliases(step)) return;
    for (const Datum& result : step.results)
      for (const Datum& each : result.is_list() ? result.items() : Data{result})
        if (each.is_register()) bases_[each.place()] = whole;
  }

  void bound_result(const Json& graph, const std::string& name, Names& names, Block& block) {
    const auto [kind, value] = choice_of(graph.at("sym_int_values").at(name));
    if (kind != "as_expr" || !text_of(value.at("expr_str")).starts_with("Symbol('u")) return;
    const auto bound = bounds_.find(pieces_of(text_of(value.at("expr_str")), '\'')[1]);
    if (bound == bounds_.end()) return;
    Step& step = block.steps.emplace_back(control_step(bound_row, {names[name], bound->second}));
    step.name = name;
    step.frame = last_frame_;
    step.results = {names[name] = builder_.new_register()};
  }

  /// `as_strided` reads memory, so it must know how its input lay there. The strides of the example tell.
  void note_memory_order(Step& step, const Json& graph, const Json& input) {
    const Json& meta = graph.at("tensor_values").at(text_of(input.at("as_tensor").at("name")));
    const auto example = [](const Json& size) {
      const auto [kind, value] = choice_of(size);
      return integer_of(kind == "as_int" ? value : value.at("hint").at("as_int"));
    };
    std::vector<std::tuple<i64, i64, std::size_t>> dims;
    for (const Json& size : items_of(meta.at("sizes")))
      dims.emplace_back(example(meta.at("strides").at(dims.size())), example(size), dims.size());
    std::sort(dims.begin(), dims.end());
    Data order;
    bool is_dense = example(meta.at("storage_offset")) == 0;
    Size expected = 1;
    for (const auto& [stride, size, dim] : dims) {
      is_dense &= size == 1 || expected == stride;
      expected *= size;
      order.insert(order.begin(), dim);
    }
    if (!is_dense) builder_.unsupported("aten.as_strided of a tensor with gaps", node_name_);
    step.attributes["memory_order"] = order;
  }

  ModelBuilder& builder_;
  ByName<i64> bounds_;
  std::size_t depth_ = 0;
  int last_frame_ = 0;
  std::string node_name_;
  std::map<std::size_t, std::size_t> bases_;  ///< For each view, the register of the whole.
  std::set<std::size_t> written_;
};

}  // namespace wick::detail::importer::pt2
WICK_END_COMPACT
