// `to_cpp` of an imported model. Each call of a module in its graph becomes a `forward`, from the leaves up. A module
// whose calls cannot be one function has none, and its caller does its work. Modules that are then written alike but
// for their sizes share a struct.
#pragma once

#include <wick/import/header/layers.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {
namespace header {

class HeaderWriter {
 public:
  HeaderWriter(const Imported& module, const Ir& ir)
      : ir_{ir},
        tree_{tree_of(module)},
        units_(static_cast<std::size_t>(ir.module.members.size())),
        frames_(static_cast<std::size_t>(ir.frames.size())) {
    const Model& model = *module.wick_model;
    ByName<std::string> classes;
    for (int scope = 0; scope < std::ssize(model.scopes); ++scope)
      classes[model.path_of(scope)] = model.scopes[static_cast<std::size_t>(scope)].class_name;
    for (int member = ir.module.members.size(); member-- > 0;) {
      const std::string& name = classes[concat(ir.module.path(member))];
      unit(member).class_name = name.substr(name.rfind('.') + 1);
      unit(member).has_slots |= has_slot(record(member).kind);
      if (member > 0) unit(record(member).parent).has_slots |= unit(member).has_slots;
    }
    for (int frame = 0; frame < ir.frames.size(); ++frame) unit(ir.frames[frame].member).frames.push_back(frame);
    members_ = {
        [this](int owner, int member) { return access(owner, member); },
        [this](int member) { return unit(record(member).parent).form == Form::list ? record(member).parent : -1; },
        std::vector<bool>(units_.size())};
    for (const char* taken : {"Module", "Tensor", "Tensors"}) type_names_.fresh(taken);
  }

  std::string write(std::string_view name, const std::vector<Spec>& specs) {
    survey();
    for (int member = ir_.module.members.size(); member-- > 0;) settle(member);
    std::string structs;
    for (Struct& type : structs_) structs += define(type);
    Strings requests;
    for (const Spec& spec : specs) {
      Strings sizes;
      for (const Dimension& size : Span{spec.dimensions.list, static_cast<std::size_t>(spec.dimensions.rank)})
        sizes.push_back(size.is_dynamic() ? concat("wick::dim(", cpp::string_literal(+size.name), ", ", size.size, ')')
                                          : concat(size.size));
      requests.push_back(concat("\n      wick::Spec{", cpp::dtype_literal(spec.dtype), ", ", braced(sizes), '}'));
    }
    return concat(
        "// Written by wick::to_cpp from an exported model.\n#pragma once\n\n#include <cmath>\n\n#include "
        "<wick/wick.hpp>\n\nnamespace ",
        name, " {\n\nnamespace nn = wick::nn;\nusing wick::Tensor;\n",
        structs.find("Tensors") == std::string::npos ? "" : "using Tensors = std::vector<Tensor>;\n", structs,
        "\n/// The model's inputs, for wick::compile(net, request()).\ninline auto request() {\n  return "
        "wick::method<\"forward\">(",
        listed(requests), ");\n}\n\n}  // namespace ", name, '\n');
  }

 private:
  enum class Form : std::uint8_t { none, slot, layer, sequential, list, structure };

  /// A member of the module's tree.
  struct Unit {
    Form form = Form::none;
    bool has_slots = false;
    std::string class_name;
    std::string identifier;
    std::vector<int> frames;
    Declaration declaration;  ///< That of a struct is known once all its instances are.
    std::string key;          ///< Equal for members of one type.
    std::size_t type = 0;     ///< Of a struct.
  };

  struct Struct {
    std::vector<int> instances;
    std::string forward;
  };

  /// The statements of a frame, and where they lie among the nodes.
  struct Frame {
    std::vector<std::pair<i64, Statement>> statements;
    i64 last = -1;
  };

  Unit& unit(int member) { return units_[static_cast<std::size_t>(member)]; }
  Frame& frame_at(int frame) { return frames_[static_cast<std::size_t>(frame)]; }
  const MemberRecord& record(int member) const { return ir_.module.members[member]; }

  std::vector<int> children(int parent, bool with_slots = true) {
    std::vector<int> all;
    for (int child = parent + 1; child < record(parent).end; child = record(child).end)
      if (with_slots ? unit(child).has_slots : record(child).kind == MemberKind::module) all.push_back(child);
    return all;
  }

  std::string access(int owner, int member) {
    const int parent = record(member).parent;
    if (parent == owner) return unit(member).identifier;
    if (unit(parent).form == Form::list) return concat(access(owner, parent), '[', ir_.module.name(member), ']');
    if (unit(parent).form == Form::sequential)
      return concat(access(owner, parent), ".get<", ir_.module.name(member), ">()");
    const std::string own = concat(ir_.module.name(member));
    return concat(access(owner, parent), '.', unit(member).identifier.empty() ? own : unit(member).identifier);
  }

  /// Notes the last node that needs a value, looking through those that are spelled out at each use.
  void need(Value value, i64 order) {
    i64& last = last_use_.try_emplace(value, order).first->second;
    last = std::max(last, order);
    if (is_size(ir_, value))
      for (const Value operand : operands_of(ir_, ir_.values[value].node)) need(operand, order);
  }

  /// A module that is called from elsewhere than above it cannot be named there, so its work is its caller's.
  int nested_frame(int frame) const {
    if (frame == 0) return 0;
    const int caller = ir_.frames[frame].parent;
    const int outer = nested_frame(caller);
    const int member = ir_.frames[frame].member;
    return outer == caller && member != ir_.frames[caller].member && is_below(ir_, member, ir_.frames[caller].member)
               ? frame
               : outer;
  }

  /// Gives each frame the nodes that the results or an effect need.
  void survey() {
    walk(ir_, Region::root, [&](Node node) {
      if (ir_.nodes[node].kind != NodeKind::set_attr) return;
      for (int member = ir_.nodes[node].target; member >= 0; member = record(member).parent)
        members_.is_written[static_cast<std::size_t>(member)] = true;
    });
    for (const Value output : outputs_of(ir_, Region::root)) need(output, std::numeric_limits<i64>::max());
    for (Node node = ir_.nodes[ir_.regions[Region::root].last].previous; node != Node::none;
         node = ir_.nodes[node].previous) {
      const NodeRecord& now = ir_.nodes[node];
      Statement statement{node, -1, operands_of(ir_, node), results_of(ir_, node)};
      const bool is_needed = ranges::any_of(statement.outputs, [&](Value value) { return last_use_.contains(value); });
      if (now.kind == NodeKind::placeholder || now.is_implied || (!is_needed && !has_effects(ir_, node))) continue;
      if (statement.outputs.size() == 1 && is_free(ir_, statement.outputs[0], members_.is_written)) continue;
      for (const Value captured : captures_of(ir_, node)) statement.inputs.push_back(captured);
      for (const Value input : statement.inputs) need(input, now.order);
      frame_at(nested_frame(now.frame)).statements.emplace_back(now.order, std::move(statement));
    }
  }

  /// Whether the statement names a member that the module `owner` cannot reach, and that cannot be passed to it.
  bool reaches_outside(const Statement& statement, int owner) const {
    if (statement.member >= 0) return statement.member == owner || !is_below(ir_, statement.member, owner);
    bool reaches = false;
    const auto look = [&](Node node) {
      reaches |= ir_.nodes[node].has_member() && !is_below(ir_, ir_.nodes[node].target, owner);
    };
    look(statement.node);
    for (int index = 0; index < ir_.nodes[statement.node].region_count; ++index)
      walk(ir_, ir_.region(statement.node, index), look);
    return reaches;
  }

  std::vector<Statement> statements_of(int frame) {
    Frame& own = frame_at(frame);
    std::sort(own.statements.begin(), own.statements.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<Statement> all;
    for (const auto& [order, statement] : own.statements) all.push_back(statement), own.last = order;
    return all;
  }

  std::vector<Value> results_of_frame(int frame, const std::vector<Statement>& statements) {
    std::vector<Value> results;
    for (const Statement& statement : statements)
      for (const Value output : statement.outputs)
        if (const auto use = last_use_.find(output); use != last_use_.end() && use->second > frame_at(frame).last)
          results.push_back(output);
    return results;
  }

  /// The frame's caller gets one call, or without that all its statements.
  void hand_up(int frame, const std::optional<Statement>& call) {
    Frame& own = frame_at(frame);
    auto& statements = frame_at(ir_.frames[frame].parent).statements;
    if (call) statements.emplace_back(own.last, *call);
    else statements.insert(statements.end(), own.statements.begin(), own.statements.end());
    own.statements.clear();
  }

  /// Decides what a member is, once all below it are decided.
  void settle(int member) {
    Unit& own = unit(member);
    if (has_slot(record(member).kind)) {
      own.form = Form::slot;
      own.declaration = slot_declaration(record(member), *tree_.sites[member].slot);
    } else if (record(member).class_id == type_id<Generator>) {
      own.form = Form::layer;
      own.declaration = {"wick::Generator"};
    }
    std::erase_if(own.frames, [&](int frame) { return frame > 0 && frame_at(frame).statements.empty(); });
    std::vector<Statement> calls;
    if (own.form == Form::none && member > 0 && !settle_layer(member, calls) && own.has_slots &&
        !settle_list(member, calls))
      settle_struct(member, calls);
    if (member == 0) return settle_struct(member, calls);
    if (own.form == Form::slot || own.form == Form::layer)
      own.key = concat(own.declaration.type, '{', own.declaration.arguments, '}');
    for (std::size_t index = 0; index < own.frames.size(); ++index)
      hand_up(own.frames[index], calls.empty() ? std::nullopt : std::optional{calls[index]});
  }

  bool settle_layer(int member, std::vector<Statement>& calls) {
    Unit& own = unit(member);
    std::optional<Declaration> layer;
    std::vector<Statement> found;
    for (const int frame : own.frames) {
      const std::vector<Statement> statements = statements_of(frame);
      if (statements.size() != 1 || statements[0].member >= 0) return false;
      const Node node = statements[0].node;
      if (!own.has_slots) return own.declaration = {concat(plain_layer(ir_, node))}, false;
      const std::optional<Declaration> next = layer_for(ir_, member, node);
      if (!next || (layer && (layer->type != next->type || layer->arguments != next->arguments ||
                              layer->numbers != next->numbers)))
        return false;
      layer = next;
      found.push_back({Node::none,
                       member,
                       {ir_.operand(node, ir_.nodes[node].op == Op::embedding ? 1 : 0)},
                       statements[0].outputs});
    }
    if (!layer) return false;
    own.form = Form::layer;
    own.declaration = *layer;
    calls = found;
    return true;
  }

  /// The modules of a list, in order. There are none unless the children are named 0, 1 and so on.
  std::vector<int> items_of(int member) {
    std::vector<int> items = children(member, false);
    const auto name = [&](int item) { return concat(ir_.module.name(item)); };
    std::sort(items.begin(), items.end(),
              [&](int a, int b) { return std::pair{name(a).size(), name(a)} < std::pair{name(b).size(), name(b)}; });
    for (std::size_t index = 0; index < items.size(); ++index)
      if (name(items[index]) != concat(index)) return {};
    return has_slot(record(member + 1).kind) ? std::vector<int>{} : items;
  }

  bool settle_list(int member, std::vector<Statement>& calls) {
    Unit& own = unit(member);
    const std::vector<int> items = items_of(member);
    if (items.empty()) return false;
    for (const int item : items)
      own.key += concat(unit(item).has_slots ? unit(item).key : unit(item).declaration.type, ';');
    if (ranges::all_of(items, [&](int item) { return unit(item).has_slots && unit(item).key == unit(items[0]).key; }) &&
        items == children(member)) {
      own.form = Form::list;
      own.key.insert(0, "list ");
      return true;
    }
    const std::vector<Statement> statements =
        own.frames.size() == 1 ? statements_of(own.frames[0]) : std::vector<Statement>{};
    bool is_chain =
        statements.size() == items.size() && results_of_frame(own.frames[0], statements) == statements.back().outputs;
    for (std::size_t index = 0; is_chain && index < items.size(); ++index) {
      const Statement& now = statements[index];
      const Unit& item = unit(items[index]);
      is_chain = now.inputs.size() == 1 && now.outputs.size() == 1 &&
                 (index == 0 || now.inputs == statements[index - 1].outputs) &&
                 (item.has_slots ? now.member == items[index]
                                 : now.member < 0 && !item.declaration.type.empty() &&
                                       item.declaration.type == plain_layer(ir_, now.node));
    }
    if (!is_chain) return own.key.clear(), false;
    own.form = Form::sequential;
    calls = {{Node::none, member, statements[0].inputs, statements.back().outputs}};
    return true;
  }

  cpp::Identifiers<> name_fields(int member) {
    cpp::Identifiers<> names;
    for (const char* taken : {"forward", "nn", "reset_parameters"}) names.fresh(taken);
    for (const int child : children(member)) {
      const std::string name = concat(ir_.module.name(child));
      const bool keeps = cpp::Identifiers<>::is_usable(name) && name[0] != '_' && !name.starts_with("Tensor") &&
                         ranges::any_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
      unit(child).identifier = keeps ? names.fresh(name) : names.value(name);
      if (keeps && name[0] < 'a') type_names_.fresh(name);
    }
    return names;
  }

  /// An exporter computes a mask once, in the first layer that needs it. That layer is like the others once the mask
  /// is its caller's work.
  void hoist_shared(int frame) {
    const std::vector<Statement> statements = statements_of(frame);
    Frame& own = frame_at(frame);
    std::set<Value> made;
    std::set<Value> used;
    for (const Statement& each : statements) used.insert(each.inputs.begin(), each.inputs.end());
    std::erase_if(own.statements, [&](const std::pair<i64, Statement>& entry) {
      const Statement& now = entry.second;
      const auto is_own = [&](Value input) { return made.contains(input) || ir_.producer(input).has_member(); };
      const bool is_shared = now.member < 0 && now.outputs.size() == 1 && !has_effects(ir_, now.node) &&
                             !ir_.nodes[now.node].has_member() && used.contains(now.outputs[0]) &&
                             last_use_[now.outputs[0]] > own.last && ranges::none_of(now.inputs, is_own);
      if (is_shared) frame_at(ir_.frames[frame].parent).statements.push_back(entry);
      else made.insert(now.outputs.begin(), now.outputs.end());
      return is_shared;
    });
  }

  void settle_struct(int member, std::vector<Statement>& calls) {
    Unit& own = unit(member);
    own.form = Form::structure;
    name_fields(member);
    std::string forward;
    for (const int frame : own.frames) {
      if (frame > 0) hoist_shared(frame);
      const std::vector<Statement> statements = statements_of(frame);
      cpp::Identifiers<> names = name_fields(member);
      FunctionWriter function{ir_, members_, member, names};
      for (const Value input : frame == 0 ? inputs_of(ir_, Region::root) : std::vector<Value>{})
        function.add_input(input, concat(ir_.text(ir_.producer(input).name)));
      const std::vector<Value> outputs =
          frame == 0 ? outputs_of(ir_, Region::root) : results_of_frame(frame, statements);
      const bool fits =
          ranges::none_of(statements, [&](const Statement& each) { return reaches_outside(each, member); });
      const std::string text = fits ? function.write(statements, outputs) : "";
      if (!fits || (!forward.empty() && text != forward)) {
        forward.clear();
        calls.clear();
        break;
      }
      forward = text;
      calls.push_back({Node::none, member, function.inputs, outputs});
    }
    std::string key = concat(own.class_name, '\n', forward, member == 0 ? "root" : "");
    for (const int child : children(member)) key += concat(ir_.module.name(child), ' ', unit(child).key, '\n');
    own.type = types_.try_emplace(key, structs_.size()).first->second;
    if (own.type == structs_.size()) structs_.push_back({{}, forward});
    structs_[own.type].instances.push_back(member);
    own.key = concat("struct ", own.type);
  }

  /// That of a list follows from those of its items.
  Declaration declaration_of(int member) {
    const Unit& own = unit(member);
    if (own.form != Form::list && own.form != Form::sequential) return own.declaration;
    Declaration list;
    Strings types;
    Strings values;
    for (const int item : items_of(member)) {
      const Declaration each = declaration_of(item);
      types.push_back(each.type);
      values.push_back(concat(each.type, '{', each.arguments, '}'));
      list.numbers.insert(list.numbers.end(), each.numbers.begin(), each.numbers.end());
    }
    if (own.form == Form::sequential)
      return {concat("nn::Sequential<", listed(types), '>'), listed(values), list.numbers};
    return {concat("nn::ModuleList<", types[0], '>'),
            list.numbers.empty() ? concat(values.size(), ", ", values[0]) : listed(values), list.numbers};
  }

  std::string type_name_for(int member) {
    if (member == 0) return "Module";
    std::string name = unit(member).class_name;
    if (name.empty() || name == "Sequential" || name == "ModuleList") {
      // Without a class, it is named after its place: `layer.0` is a `Layer`.
      while (record(member).parent > 0 &&
             std::isdigit(static_cast<unsigned char>(ir_.module.name(member).view()[0])) != 0)
        member = record(member).parent;
      name.clear();
      const std::string place = concat(ir_.module.name(member));
      for (const std::string_view word : pieces_of(place, '_'))
        if (!word.empty())
          name += concat(static_cast<char>(std::toupper(static_cast<unsigned char>(word[0]))), word.substr(1));
    }
    return type_names_.type(name);
  }

  /// A number that differs between the instances becomes a parameter of the constructor.
  std::string define(const Struct& type) {
    const int first = type.instances.back();
    const std::string name = type_name_for(first);
    std::vector<std::vector<std::pair<std::string, i64>>> numbers;
    for (const int instance : type.instances) {
      numbers.emplace_back();
      for (const int child : children(instance))
        for (const auto& number : declaration_of(child).numbers) numbers.back().push_back(number);
      unit(instance).declaration = {name};
    }
    cpp::Identifiers<> names = name_fields(first);
    std::map<Integers, std::string> parameter_of;
    Strings parameters;
    std::size_t next = 0;
    const auto fill = [&] {
      Integers column;
      for (const auto& own : numbers) column.push_back(own[next].second);
      const std::string& label = numbers[0][next++].first;
      if (ranges::count(column, column[0]) == std::ssize(column)) return concat(column[0]);
      std::string& parameter = parameter_of[column];
      if (!parameter.empty()) return parameter;
      parameters.push_back("int " + (parameter = names.value(label)));
      for (std::size_t index = 0; index < column.size(); ++index) {
        Declaration& own = unit(type.instances[index]).declaration;
        own.arguments += concat(own.arguments.empty() ? "" : ", ", own.number(parameter.c_str(), column[index]));
      }
      return parameter;
    };

    std::string bases;
    std::string fields = " {\n";
    std::string initializers;
    Strings items;
    for (const int child : children(first)) {
      if (items.size() == max_fields) {
        if (!initializers.empty())
          raise("to_cpp: ", name, " would have over ", max_fields, " members of varying sizes");
        const std::string base = type_names_.type("Weights");
        bases += concat("\nstruct ", base, fields, "  WICK_MODULE(", base, ", ", listed(items), ");\n};\n");
        fields = concat(" : ", base, " {\n");
        items = {concat("base(", base, ')')};
      }
      const Declaration declaration = declaration_of(child);
      const std::string& field = unit(child).identifier;
      std::string arguments;
      bool varies = false;
      for (const char letter : declaration.arguments) {
        const std::string piece = letter == Declaration::hole ? fill() : std::string{letter};
        varies |= letter == Declaration::hole && piece[0] > '9';
        arguments += piece;
      }
      fields += concat("  ", declaration.type, ' ', field,
                       varies || arguments.empty() ? "" : concat('{', arguments, '}'), ";\n");
      if (varies)
        initializers += concat(initializers.empty() ? "\n      : " : ",\n        ", field, '{', arguments, '}');
      items.push_back(field == ir_.module.name(child).view()
                          ? field
                          : concat("named(", field, ", ", cpp::string_literal(ir_.module.name(child).view()), ')'));
    }
    items.insert(items.begin(), name);
    return concat(bases, "\nstruct ", name, fields, "  WICK_MODULE(", listed(items), ");\n",
                  parameters.empty() ? ""
                                     : concat("\n  ", parameters.size() == 1 ? "explicit " : "", name, '(',
                                              listed(parameters), ')', initializers, " {}\n"),
                  type.forward.empty() ? "" : "\n", type.forward, "};\n");
  }

  /// WICK_MODULE takes about 300, so a longer list goes on in a derived struct.
  static constexpr std::size_t max_fields = 200;

  const Ir& ir_;
  Tree tree_;
  std::vector<Unit> units_;
  std::vector<Frame> frames_;
  Members members_;
  std::map<Value, i64> last_use_;
  std::vector<Struct> structs_;
  ByName<std::size_t> types_;
  cpp::Identifiers<> type_names_;
};

inline void merge_reshapes(Ir& ir) {
  const auto reshapes = [&](Node node) {
    return ir.nodes[node].kind == NodeKind::call_function && ir.nodes[node].op == Op::reshape;
  };
  walk(ir, Region::root, [&](Node node) {
    if (!reshapes(node)) return;
    if (const Node inner = ir.values[ir.operand(node, 0)].node; reshapes(inner))
      ir.set_use(ir.nodes[node].operands.first, ir.operand(inner, 0));
  });
}

/// Breaks each long line after a comma that is in no string.
inline std::string wrapped(std::string_view text) {
  constexpr std::size_t width = 120;
  std::string result;
  std::size_t start = 0;
  std::size_t comma = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    result += text[at];
    if (text[at] == '\\') result += text[++at];
    else if (text[at] == '"') is_quoted = !is_quoted;
    else if (text[at] == '\n') start = result.size();
    else if (!is_quoted && text.substr(at, 2) == ", " && result.size() - start <= width) comma = result.size();
    if (result.size() - start <= width || comma <= start) continue;
    result.insert(comma, "\n       ");
    start = comma + 1;
  }
  return result;
}

}  // namespace header

WICK_DECL std::string write_header(const Imported& module, const std::vector<Spec>& specs, std::string_view name) {
  if (!cpp::Identifiers<>::is_usable(name))
    raise("to_cpp: ", cpp::string_literal(name), " cannot name a namespace: use an identifier that is not reserved");
  Ir ir = ir_of(trace_method(module, "forward", specs, false));
  header::merge_reshapes(ir);
  return header::wrapped(header::HeaderWriter{module, ir}.write(name, specs));
}

}  // namespace wick::detail::importer
WICK_END_COMPACT
