// A graph as the source of a module that traces to it.
#pragma once

#include <wick/graph/names.hpp>
#include <wick/module/nesting.hpp>
#include <wick/toolkit/cpp_declarations.hpp>

namespace wick::detail {
namespace cpp {

WICK_LAZY class SourceWriter {
 public:
  SourceWriter(const Ir& ir, const Tree& module)
      : ir_{ir},
        structs_{module},
        tensors_{ir.values.size()},
        sizes_{ir.values.size()},
        is_size_{ir.values.size()},
        is_written_{written_members(ir)} {}

  std::string write(std::string_view name) {
    if (!Identifiers<>::is_usable(name))
      raise("to_cpp: ", string_literal(name), " cannot name a namespace: use an identifier that is not reserved");
    for (const Pool<int>* layout : {&ir_.input_layout, &ir_.output_layout})
      if (ranges::any_of(*layout, [](int length) { return length >= layout_letter; }))
        raise("to_cpp: the method takes or gives a dictionary: trace one that has a tuple or a vector in its place");
    walk(ir_, Region::root, [this](Node node) { survey(node); });
    const std::string method = scope_.value(ir_.frames[0].method);
    if (method != "forward") scope_.fresh("forward");
    Strings items;
    const std::string fields = structs_.open_root(scope_, items);
    Strings parameters;
    Strings declared{method};
    Strings specs;
    for (const Nest& argument : arguments()) {
      const std::string identifier = scope_.value(argument.name);
      const std::string fallback = default_of(argument);
      parameters.push_back(concat("[[maybe_unused]] const ", argument.type, "& ", identifier));
      declared.push_back(fallback.empty() ? identifier : concat("arg(", identifier, ", ", fallback, ')'));
      if (take_apart(argument, identifier, specs)) parameters.back().erase(0, parameters.back().find("const"));
    }
    items.push_back(concat("method(", listed(declared), ')'));
    write_nodes(Region::root);
    const std::optional<Nest> result = results();
    if (result) line("return ", put_together(*result), ';');
    const bool writes = ranges::count(is_written_, true) > 0;
    const std::string head =
        concat("// ", escaped(ir_.module.members[0].class_name), '.', escaped(ir_.frames[0].method),
               ", written by wick::to_cpp.\n#pragma once\n\n#include <wick/wick.hpp>\n\nnamespace ", name,
               " {\n\nnamespace primitive = wick::primitive;\nusing wick::Size;\nusing wick::Tensor;\n",
               "using Tensors = std::vector<Tensor>;\n\n", fields);
    return concat(head, "  WICK_MODULE(Module, ", listed(items), ");\n\n  ", result ? result->type : "void", ' ',
                  method, '(', listed(parameters), writes ? ") {\n" : ") const {\n", body_,
                  "  }\n};\n\n/// What the graph was traced for. Give it to wick::trace or wick::compile.\n",
                  "inline auto request() {\n  return wick::method<", string_literal(method), ">(", listed(specs),
                  ");\n}\n\n}  // namespace ", name, '\n');
  }

 private:
  using Values = Span<const Value>;

  void survey(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    if (record.kind == NodeKind::call_method) {
      const Location where = ir_.users_line(record.origin.where, record.frame);
      raise("to_cpp: the node call_method(", record.target > 0 ? ir_.module.path(record.target).view() : "self", '.',
            called_method(ir_.text(record.name)), ") calls a host method, native object or interface, whose code is ",
            "not in the graph", where.line != 0 ? concat(" (", where, ')') : "");
    }
    if (record.kind != NodeKind::call_function) return;
    if (record.op == custom_op && !customs_.insert(ir_.operation(node), &*record.op) &&
        customs_[ir_.operation(node)] != &*record.op)
      raise("to_cpp: two different custom operators are named ", ir_.operation(node), ": rename one");
    for (int index = ir_.tensor_count(node); index < record.operands.count; ++index)
      mark_size(ir_.operand(node, index));
  }

  /// The tracer knows a size by how it was computed, so what leads to one is written with `Size`.
  void mark_size(Value value) {
    if (std::exchange(is_size_[value], true) || size_form(ir_.values[value].node).empty()) return;
    for (const Value operand : operands_of(ir_, ir_.values[value].node)) mark_size(operand);
  }

  /// The operator or function that does to sizes what the node does.
  std::string_view size_form(Node node) const {
    constexpr std::string_view forms[] = {"+", "-", "*", "/", "primitive::smaller", "primitive::larger"};
    static_assert(std::size(forms) == std::size(size_operators));
    if (ir_.nodes[node].kind != NodeKind::call_function) return "";
    const Op* const found = ranges::find(size_operators, Op{ir_.nodes[node].op});
    return found == std::end(size_operators) ? "" : forms[found - size_operators];
  }

  // Arguments and results.

  List<Nest> arguments() const {
    List<Nest> leaves;
    for (int index = 0; const Value input : inputs_) {
      const char* const type = ir_.input(index).is_scalar ? "wick::Scalar" : "Tensor";
      leaves.push_back({.name = concat(ir_.text(ir_.producer(input).name)), .type = type, .index = index++});
    }
    return Nester<>{leaves, ir_.input_layout}.arguments();
  }

  /// Once an argument has a default, those after it need one too.
  std::string default_of(const Nest& argument) {
    const Nest& inner = argument.form == Nest::Form::optional ? argument.parts[0] : argument;
    if (inner.form == Nest::Form::leaf && ir_.input(inner.index).has_default) {
      has_defaults_ = true;
      return number_literal(ir_.type(inputs_[static_cast<std::size_t>(inner.index)]).dtype,
                            ir_.input(inner.index).fallback);
    }
    if (!has_defaults_) return "";
    return argument.type.starts_with("std::optional") ? "std::nullopt" : concat('(', argument.type, "{})");
  }

  /// Names the leaves of the argument `whole` and adds its spec. True if any of them is used.
  bool take_apart(const Nest& nest, const std::string& whole, Strings& specs) {
    if (nest.form == Nest::Form::optional) return take_apart(nest.parts[0], whole + ".value()", specs);
    if (nest.form == Nest::Form::filler) {
      specs.push_back(nest.index == 0 ? "std::nullopt" : concat(nest.type, '(', nest.index, ')'));
      return false;
    }
    if (nest.form == Nest::Form::leaf) {
      Value value = inputs_[static_cast<std::size_t>(nest.index)];
      specs.push_back(spec_of(ir_.type(value)));
      tensors_[value] = whole;
      if (ir_.input(nest.index).is_scalar) tensors_[value = as_scalar(value)] = concat("primitive::value(", whole, ')');
      return ir_.values[value].first_use >= 0;
    }
    Strings inner;
    bool is_used = false;
    for (const Nest& part : nest.parts) {
      const bool is_tuple = nest.form == Nest::Form::tuple;
      const std::size_t at = inner.size();
      is_used |= take_apart(part, is_tuple ? concat("std::get<", at, ">(", whole, ')') : concat(whole, ".at(", at, ')'),
                            inner);
    }
    specs.push_back(concat("wick::specs(", listed(inner), ')'));
    return is_used;
  }

  /// What a scalar argument is to the method. The tracer itself records the nodes that lead there.
  Value as_scalar(Value value) const {
    for (const Op step : {Op::reshape, Op::to}) {
      const Type& type = ir_.type(value);
      const bool is_wide = type.dtype == DType::f64 || type.dtype == DType::i64 || type.dtype == DType::boolean;
      if (ir_.values[value].first_use < 0 || (step == Op::to ? is_wide : type.shape.rank == 0)) continue;
      const Node user = ir_.uses[ir_.values[value].first_use].user;
      if (ir_.nodes[user].op != step || ir_.uses[ir_.values[value].first_use].next >= 0)
        raise("to_cpp: a scalar argument of type ", type, " is used without being widened to a Scalar");
      value = ir_.result(user);
    }
    return value;
  }

  std::string spec_of(const Type& type) const {
    Strings sizes;
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      std::string& size = sizes.emplace_back(concat(type.shape[dim]));
      if (const int label = type.label(dim); label >= Type::first_named)
        size = concat("wick::dim(", string_literal(ir_.text(ir_.dimensions[label - Type::first_named].name)), ", ",
                      size, ')');
    }
    return concat("wick::Spec{", dtype_literal(type.dtype), ", ", braced(sizes), '}');
  }

  std::optional<Nest> results() const {
    List<Nest> leaves;
    const bool has_names = ir_.output_names.size() == std::ssize(outputs_);
    for (int index = 0; index < std::ssize(outputs_); ++index)
      leaves.push_back({Nest::Form::leaf, concat(has_names ? ir_.text(ir_.output_names[index]) : ""), "Tensor", index});
    const List<Nest> all = Nester<>{leaves, ir_.output_layout}.arguments();
    if (all.empty()) return std::nullopt;
    if (all.size() == 1) return all[0];
    List<Nest> parts = all[0].form == Nest::Form::tuple ? all[0].parts : List<Nest>{all[0]};
    parts.append(Span{all}.subspan(1));
    return Nester<>::tuple_of(parts);
  }

  std::string put_together(const Nest& nest) const {
    if (nest.form == Nest::Form::leaf) return tensors_[outputs_[static_cast<std::size_t>(nest.index)]];
    if (nest.form == Nest::Form::filler && nest.index > 0) return concat(nest.type, '(', nest.index, ')');
    Strings parts;
    for (const Nest& part : nest.parts) parts.push_back(put_together(part));
    return nest.type + braced(parts);
  }

  // Statements.

  void write_nodes(Region region) {
    for (Node node = ir_.regions[region].first; node != ir_.regions[region].last; node = ir_.nodes[node].next) {
      const NodeRecord& record = ir_.nodes[node];
      if (record.kind == NodeKind::placeholder || (record.result_count > 0 && !tensors_[record.first_result].empty()))
        continue;
      if (record.kind == NodeKind::get_attr || record.kind == NodeKind::set_attr) write_access(node);
      else if (record.kind == NodeKind::constant)
        define(node, constant_expression(ir_.type(ir_.result(node)), *ir_.constants[record.target]));
      else if (record.kind == NodeKind::call_function) write_call(node);
      else if (record.kind == NodeKind::call_module) write_inlined(node);
      else write_control(node);
    }
  }

  void write_access(Node node) {
    const int member = ir_.nodes[node].target;
    const std::string slot = structs_.access(member);
    const bool is_attribute = ir_.module.members[member].kind == MemberKind::attribute;
    if (ir_.nodes[node].kind == NodeKind::set_attr) {
      const std::string& value = tensors_[ir_.operand(node, 0)];
      // Assigning one member to another would be a copy of the member, and not of its value.
      if (is_attribute) line("primitive::assign(", slot, ", ", value, ");");
      else
        line(slot, " = ",
             ir_.producer(ir_.operand(node, 0)).kind == NodeKind::get_attr ? "Tensor{" + value + '}' : value, ';');
    } else if (is_attribute) {
      define(node, concat("primitive::value(", slot, ')'), slot);
    } else if (is_written_[member]) {
      define(node, slot, slot);
    } else {
      tensors_[ir_.result(node)] = slot;
    }
  }

  void write_call(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    if (record.is_implied) return;
    const Span<const i64> words = ir_.attributes_of(node);
    const std::vector<Value> operands = operands_of(ir_, node);
    if (record.op == Op::size) return define_size(node, concat(tensors_[operands[0]], ".size(", words[0], ')'));
    if (record.op == Op::to_size)
      return define_size(node, concat("wick::to_size(", tensors_[operands[0]], ", ", words[0], ')'));
    if (const std::string_view form = size_form(node); !form.empty() && is_size_[ir_.result(node)]) {
      const std::string left = size(operands[0], max_elements);
      const std::string right = size(operands[1], max_elements);
      return define_size(
          node, form.size() == 1 ? concat(left, ' ', form, ' ', right) : concat(form, '(', left, ", ", right, ')'));
    }
    const Span<const AttributeSchema> schema = ir_.description(node).attributes;
    const Strings tensors = names(Values{operands}.first(static_cast<std::size_t>(ir_.tensor_count(node))));
    Strings attributes;
    for (std::size_t index = 0; index < words.size(); ++index) {
      const AttributeKind kind = index < schema.size() ? schema[index].kind : AttributeKind::size;
      const Value dynamic = ir_.dynamic_attribute(node, static_cast<int>(index));
      attributes.push_back(dynamic != Value::none ? size(dynamic, words[index])
                                                  : attribute_literal(kind, words[index], ir_.element_type(node)));
    }
    const std::string call = call_expression(ir_, node, tensors, attributes);
    if (is_literal(record) && words.size() == 2) {
      tensors_[ir_.result(node)] = call;  // Equal ones are one node anyway.
      if (ir_.element_type(node) == DType::i64) sizes_[ir_.result(node)] = attributes[1];
    } else if (record.result_count == 1) {
      define(node, call);
    } else if (record.result_count == 0) {
      line(call, ';');
    } else {
      const std::string name = scope_.value(ir_.operation(node));
      line("const auto ", name, " = ", call, ';');
      name_items(results_of(ir_, node), name);
    }
  }

  /// The body of a leaf module takes the place of its call.
  void write_inlined(Node node) {
    const Region body = ir_.region(node, 0);
    alias(inputs_of(ir_, body), operands_of(ir_, node));
    write_nodes(body);
    alias(results_of(ir_, node), outputs_of(ir_, body));
  }

  void write_control(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    const std::vector<Value> operands = operands_of(ir_, node);
    const std::vector<Value> results = results_of(ir_, node);
    const std::string name = scope_.value(ir_.operation(node));
    const bool is_scan = record.kind == NodeKind::scan;
    const bool is_cond = record.kind == NodeKind::cond;
    line("const auto ", name, " = wick::", is_scan || is_cond ? ir_.operation(node) : "while_loop", '(',
         is_cond ? tensors_[operands[0]] + ',' : "");
    const auto carried = static_cast<std::size_t>(is_scan ? record.target : record.result_count);
    ++depth_;
    for (int index = 0; index < record.region_count; ++index) write_lambda(node, index, carried);
    const Values given{operands.data(), is_cond ? 0 : inputs_of(ir_, ir_.region(node, 0)).size()};
    if (is_scan) line(list(given.first(carried)), ", ", list(given.subspan(carried)), ");");
    else if (!is_cond) line(list(given), ");");
    --depth_;
    name_items(Values{results}.first(carried), is_scan ? name + ".first" : name);
    name_items(Values{results}.subspan(carried), name + ".second");
  }

  void write_lambda(Node node, int index, std::size_t carried) {
    const NodeKind kind = ir_.nodes[node].kind;
    const Region region = ir_.region(node, index);
    const std::vector<Value> inputs = inputs_of(ir_, region);
    Strings parameters;
    const auto declare = [&](Values values, const char* stem) {
      const bool is_used = ranges::any_of(values, [&](Value value) { return ir_.values[value].first_use >= 0; });
      const std::string name = scope_.value(stem);
      parameters.push_back(concat("const Tensors&", is_used ? ' ' + name : ""));
      name_items(values, name);
    };
    if (kind != NodeKind::cond) declare(Values{inputs}.first(carried), "carried");
    if (kind == NodeKind::scan) declare(Values{inputs}.subspan(carried), "slices");
    line("[&](", listed(parameters), ") {");
    ++depth_;
    write_nodes(region);
    const std::vector<Value> outputs = outputs_of(ir_, region);
    if (kind == NodeKind::scan)
      line("return std::pair{", list(Values{outputs}.first(carried)), ", ", list(Values{outputs}.subspan(carried)),
           "};");
    else if (kind == NodeKind::loop && index == 0) line("return Tensor{", tensors_[outputs[0]], "};");
    else line("return ", list(outputs), ';');
    --depth_;
    line(kind == NodeKind::cond && index == 1 ? "});" : "},");
  }

  // Names of values.

  void define(Node node, const std::string& expression, std::string_view stem = {}) {
    const Value value = ir_.result(node);
    tensors_[value] = scope_.value(stem.empty() ? ir_.operation(node) : stem);
    Text comment = ir_.module.path(ir_.frames[ir_.nodes[node].frame].member);
    print_type(comment << (comment.empty() ? "" : ": "), ir_, ir_.type(value));
    line("const Tensor ", tensors_[value], " = ", expression, ";  // ", escaped(comment.view()));
  }

  void define_size(Node node, const std::string& expression) {
    const std::string& name = sizes_[ir_.result(node)] = scope_.value("size");
    tensors_[ir_.result(node)] = concat("primitive::value(", name, ')');
    line("const Size ", name, " = ", expression, ';');
  }

  std::string size(Value value, i64 bound) const {
    return sizes_[value].empty() ? concat("wick::to_size(", tensors_[value], ", ", bound, ')') : sizes_[value];
  }

  void alias(Values values, Values originals) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      tensors_[values[index]] = tensors_[originals[index]];
      sizes_[values[index]] = sizes_[originals[index]];
    }
  }

  void name_items(Values values, const std::string& whole) {
    for (int index = 0; const Value value : values) tensors_[value] = concat(whole, '[', index++, ']');
  }

  Strings names(Values values) const {
    Strings all;
    for (const Value value : values) all.push_back(tensors_[value]);
    return all;
  }

  std::string list(Values values) const { return "Tensors" + braced(names(values)); }

  template <class... Parts>
  void line(const Parts&... parts) {
    body_.write(std::string(2 * depth_, ' '), parts..., '\n');
  }

  const Ir& ir_;
  std::vector<Value> inputs_ = inputs_of(ir_, Region::root);
  std::vector<Value> outputs_ = outputs_of(ir_, Region::root);
  Structs<> structs_;
  Identifiers<> scope_;
  Pool<std::string, Value> tensors_;  ///< Each value as an expression of type `Tensor`,
  Pool<std::string, Value> sizes_;    ///< and some as one of type `Size`.
  Pool<bool, Value> is_size_;
  Pool<bool> is_written_;
  NameMap<const NamedOperator*> customs_;
  bool has_defaults_ = false;
  Text body_;
  std::size_t depth_ = 2;
};

}  // namespace cpp

WICK_LAZY_DECL std::string write_cpp(const Ir& ir, std::string_view name, const Tree& module) {
  if (const int member = module.type.first_difference(ir.module); member >= 0)
    raise("to_cpp: the module differs from the graph's: ", module.type.path(member), member > 0 ? " is " : "it is ",
          module.type.describe(member), ", not ", ir.module.describe(member));
  return cpp::SourceWriter<>{ir, module}.write(name);
}

}  // namespace wick::detail
