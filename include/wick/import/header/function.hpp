// One call of a module as the body of a `forward`.
#pragma once

#include <set>

#include <wick/import/header/expressions.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::header {

/// A node, or a call of a module that has a `forward` of its own.
struct Statement {
  Node node = Node::none;
  int member = -1;  ///< The module that is called.
  std::vector<Value> inputs{};
  std::vector<Value> outputs{};
};

/// What a function's writer needs to know of the modules.
struct Members {
  /// How the module `owner` spells a member below it.
  std::function<std::string(int owner, int member)> access;
  /// The list of which the member is an item, or -1.
  std::function<int(int member)> list_of;
  std::vector<bool> is_written;  ///< For a module: anything below it.
};

inline bool is_below(const Ir& ir, int member, int owner) {
  return member >= owner && member < ir.module.members[owner].end;
}

/// Whether a value is computed from sizes alone.
inline bool is_size(const Ir& ir, Value value, int depth = 16) {
  const Node node = ir.values[value].node;
  if (ir.type(value) != Type{DType::i64} || ir.nodes[node].kind != NodeKind::call_function) return false;
  const Op op = ir.nodes[node].op;
  if (op == Op::size || op == Op::to_size || op == Op::full) return true;
  return depth > 0 && ranges::count(size_operators, op) != 0 && is_size(ir, ir.operand(node, 0), depth - 1) &&
         is_size(ir, ir.operand(node, 1), depth - 1);
}

/// The element of a constant without dimensions.
inline std::optional<i64> scalar_word(const Ir& ir, Value value) {
  const NodeRecord& record = ir.producer(value);
  const DType dtype = ir.type(value).dtype;
  if (ir.type(value).shape.rank != 0 || is_storage_only(dtype)) return std::nullopt;
  if (record.kind == NodeKind::constant) return Number::read(ir.constants[record.target]->data(), dtype).element(dtype);
  if (record.kind == NodeKind::call_function && record.op == Op::full)
    return ir.attributes_of(ir.values[value].node)[1];
  return std::nullopt;
}

/// Sizes, constants and weights are no statements: they are spelled out wherever they are used.
inline bool is_free(const Ir& ir, Value value, const std::vector<bool>& is_written) {
  const NodeRecord& record = ir.producer(value);
  if (record.kind == NodeKind::get_attr) return !is_written[static_cast<std::size_t>(record.target)];
  return record.kind == NodeKind::constant || is_size(ir, value) ||
         (record.kind == NodeKind::call_function && record.op == Op::full && record.dynamic == 0);
}

class FunctionWriter {
 public:
  /// What it takes from its caller, in the order of the parameters.
  std::vector<Value> inputs;

  /// `names` has those of the fields of `owner`.
  FunctionWriter(const Ir& ir, const Members& members, int owner, cpp::Identifiers<>& names)
      : ir_{ir}, members_{members}, owner_{owner}, names_{names} {}

  void add_input(Value value, const std::string& name) {
    inputs.push_back(value);
    expressions_[value] = {parameters_.emplace_back(names_.value(name))};
  }

  std::string write(const std::vector<Statement>& statements, const std::vector<Value>& outputs) {
    for (const Statement& statement : statements) own_.insert(statement.outputs.begin(), statement.outputs.end());
    // Tensors come first, so that a size can be read from one of them.
    for (const bool of_sizes : {false, true}) {
      for (const Statement& statement : statements)
        for (const Value input : statement.inputs) count(input, of_sizes, has_regions(statement) ? 2 : 1);
      for (const Value output : outputs) count(output, of_sizes, 1);
    }
    for (std::size_t index = 0; index < statements.size(); ++index) index += write_statement(statements, index);
    const Strings results = texts(outputs);
    if (!results.empty())
      lines_.push_back({concat("return ", results.size() == 1 ? results[0] : braced(results), ';')});

    Strings parameters;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      parameters.push_back(uses_[inputs[index]] > 0 ? "const Tensor& " + parameters_[index]
                                                    : concat("const Tensor& /*", parameters_[index], "*/"));
    const std::string result = outputs.empty()       ? "void"
                               : outputs.size() == 1 ? "Tensor"
                                                     : concat("std::array<Tensor, ", outputs.size(), '>');
    return concat("  ", result, " forward(", listed(parameters),
                  members_.is_written[static_cast<std::size_t>(owner_)] ? ") {\n" : ") const {\n", with_variables(),
                  "  }\n");
  }

 private:
  /// A longer expression gets a line of its own.
  static constexpr std::size_t max_inlined = 40;

  /// Until `with_variables` names them, a variable is its value's number between two of these.
  static constexpr char marker = '\x01';

  struct Line {
    std::string text;
    Value target = Value::none;  ///< What the text is assigned to.
    std::string then{};          ///< A second line, which may use the target.
  };

  static std::string variable(Value value) { return concat(marker, static_cast<int>(value), marker); }

  bool has_regions(const Statement& statement) const {
    return statement.node != Node::none && ir_.nodes[statement.node].region_count > 0;
  }

  /// The parameter that has the named size which `value` reads, and its dimension.
  std::pair<Value, i64> source_of_size(Value value) const {
    const Node node = ir_.values[value].node;
    const Value source = ir_.operand(node, 0);
    const i64 read = ir_.attributes_of(node)[0];
    const int label = ir_.type(source).label(static_cast<int>(read));
    for (const Value input : inputs)
      for (int dim = 0; label >= Type::first_named && dim < ir_.type(input).shape.rank; ++dim)
        if (ir_.type(input).label(dim) == label) return {input, dim};
    return {source, read};
  }

  void count(Value value, bool of_sizes, int weight, bool is_in_size = false) {
    const NodeRecord& record = ir_.producer(value);
    if (is_size(ir_, value)) {
      if (!of_sizes) return;
      if (record.op == Op::size) return count(source_of_size(value).first, true, 2, true);
      for (const Value operand : operands_of(ir_, ir_.values[value].node)) count(operand, true, 2, true);
      return;
    }
    const bool is_outside = record.kind == NodeKind::get_attr && !is_below(ir_, record.target, owner_);
    if (of_sizes != is_in_size || (is_free(ir_, value, members_.is_written) && !is_outside)) return;
    uses_[value] += weight;
    if (!own_.contains(value) && !expressions_.contains(value)) add_input(value, inputs.empty() ? "x" : "other");
  }

  Expression size_of(Value value, i64 bound) {
    if (!is_size(ir_, value)) return {concat("wick::to_size(", tensor(value).text, ", ", bound, ')')};
    const Node node = ir_.values[value].node;
    const Op op = ir_.nodes[node].op;
    if (op == Op::full) return {cpp::integer_literal(ir_.attributes_of(node)[1])};
    if (op == Op::to_size)
      return {concat("wick::to_size(", tensor(ir_.operand(node, 0)).text, ", ", ir_.attributes_of(node)[0], ')')};
    if (op == Op::size) {
      const auto [source, dim] = source_of_size(value);
      return {concat(tensor(source).within(0), ".size(", dim, ')')};
    }
    const Expression a = size_of(ir_.operand(node, 0), bound);
    const Expression b = size_of(ir_.operand(node, 1), bound);
    if (op == Op::minimum || op == Op::maximum) return {concat("wick::", name_of(op), '(', a.text, ", ", b.text, ')')};
    return infix(a, op == Op::floor_divide ? "/" : symbol_for(op), b);
  }

  Expression tensor(Value value) {
    if (const auto known = expressions_.find(value); known != expressions_.end()) return known->second;
    const NodeRecord& record = ir_.producer(value);
    if (record.kind == NodeKind::constant) return {constant_text(ir_.type(value), *ir_.constants[record.target])};
    if (is_size(ir_, value)) return {concat("wick::full({}, ", size_of(value, 0).text, ')')};
    return expression_of(ir_.values[value].node);
  }

  Strings texts(Span<const Value> values) {
    Strings all;
    for (const Value value : values) all.push_back(tensor(value).text);
    return all;
  }

  Expression expression_of(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    if (record.has_member()) {
      const std::string slot = members_.access(owner_, record.target);
      const bool is_attribute = ir_.module.members[record.target].kind == MemberKind::attribute;
      if (record.kind == NodeKind::get_attr)
        return {is_attribute ? concat("wick::primitive::value(", slot, ')') : slot};
      const std::string value = tensor(ir_.operand(node, 0)).text;
      return {is_attribute ? concat("wick::primitive::assign(", slot, ", ", value, ')')
                           : concat(slot, " = Tensor{", value, '}')};
    }
    if (record.region_count > 0) return control(node);
    std::vector<Expression> operands;
    // A number takes the type of the tensor beside it. Two choices of `where` that are numbers give f32.
    int numbers = !symbol_for(record.op).empty() || record.op == Op::pow ? 1 : 0;
    for (int index = 0; index < ir_.tensor_count(node); ++index) {
      const Value operand = ir_.operand(node, index);
      const std::optional<i64> word = scalar_word(ir_, operand);
      if (record.op == Op::where && index == 1) numbers = ir_.type(operand).dtype == DType::f32 ? 2 : 1;
      if ((!word && !is_size(ir_, operand)) || numbers-- <= 0) operands.push_back(tensor(operand));
      else operands.push_back(word ? Expression{literal_of(ir_.type(operand).dtype, *word)} : size_of(operand, 0));
    }
    const Span<const AttributeSchema> schema = ir_.description(node).attributes;
    Strings attributes;
    for (const i64 word : ir_.attributes_of(node)) {
      const Value dynamic = ir_.dynamic_attribute(node, static_cast<int>(attributes.size()));
      const AttributeKind kind =
          attributes.size() < schema.size() ? schema[attributes.size()].kind : AttributeKind::size;
      if (dynamic != Value::none) attributes.push_back(size_of(dynamic, word).text);
      else
        attributes.push_back(record.op == Op::slice && word >= max_elements
                                 ? "{}"
                                 : cpp::attribute_literal(kind, word, ir_.element_type(node)));
    }
    return call_of(ir_, node, operands, attributes);
  }

  /// The lambda of a region, whose parameters are lists. Its nodes all have names.
  std::string lambda(Node owner, int index, std::size_t carried) {
    const NodeKind kind = ir_.nodes[owner].kind;
    const Region region = ir_.region(owner, index);
    const Scoped deeper{indent_, indent_ + "  "};
    Strings lists;
    for (int count = 0; count < (kind == NodeKind::cond ? 0 : kind == NodeKind::loop ? 1 : 2); ++count)
      lists.push_back(names_.value(count == 0 ? "carried" : "slices"));
    for (std::size_t at = 0; const Value input : inputs_of(ir_, region))
      expressions_[input] = {at < carried ? concat(lists[0], '[', at, ']') : concat(lists[1], '[', at - carried, ']')},
      ++at;
    for (std::string& list : lists) list.insert(0, "[[maybe_unused]] const Tensors& ");
    std::string text = concat("[&](", listed(lists), ") {\n");
    for (Node node = ir_.regions[region].first; node != ir_.regions[region].last; node = ir_.nodes[node].next) {
      const std::vector<Value> results = results_of(ir_, node);
      if (ir_.nodes[node].kind == NodeKind::placeholder || ir_.nodes[node].is_implied ||
          (results.size() == 1 && is_free(ir_, results[0], members_.is_written)))
        continue;
      const std::string expression = expression_of(node).text;
      text += concat(indent_, results.empty() ? "" : declaration(node, results), expression, ";\n");
    }
    const std::vector<Value> outputs = outputs_of(ir_, region);
    const auto list = [&](Span<const Value> values) { return "Tensors" + braced(texts(values)); };
    const std::string result = kind == NodeKind::scan ? concat("std::pair{", list(Span{outputs}.first(carried)), ", ",
                                                               list(Span{outputs}.subspan(carried)), '}')
                               : kind == NodeKind::loop && index == 0 ? concat("Tensor{", tensor(outputs[0]).text, '}')
                                                                      : list(outputs);
    return concat(text, indent_, "return ", result, ";\n", indent_.substr(2), '}');
  }

  Expression control(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    const std::vector<Value> operands = operands_of(ir_, node);
    const auto carried = static_cast<std::size_t>(record.kind == NodeKind::scan ? record.target : record.result_count);
    Strings arguments;
    if (record.kind == NodeKind::cond) arguments.push_back(tensor(operands[0]).text);
    for (int index = 0; index < record.region_count; ++index) arguments.push_back(lambda(node, index, carried));
    const Span<const Value> given{operands.data(), inputs_of(ir_, ir_.region(node, 0)).size()};
    if (record.kind != NodeKind::cond) arguments.push_back("Tensors" + braced(texts(given.first(carried))));
    if (record.kind == NodeKind::scan) arguments.push_back("Tensors" + braced(texts(given.subspan(carried))));
    return {concat("wick::", record.kind == NodeKind::loop ? "while_loop" : ir_.operation(node), '(', listed(arguments),
                   ')')};
  }

  /// The start of a line that gives the results of a node, or of a call, a name that is not used again.
  std::string declaration(Node node, const std::vector<Value>& results) {
    const bool is_scan = node != Node::none && ir_.nodes[node].kind == NodeKind::scan;
    const bool is_list = results.size() != 1 || (node != Node::none && ir_.nodes[node].region_count > 0);
    const std::string name = names_.value(is_list ? "results" : "step");
    for (int index = 0; const Value result : results) {
      const int stacked = is_scan ? index - ir_.nodes[node].target : -1;
      expressions_[result] = {!is_list       ? name
                              : stacked >= 0 ? concat(name, ".second[", stacked, ']')
                                             : concat(name, is_scan ? ".first[" : "[", index, ']')};
      ++index;
    }
    return concat(is_list ? "const auto " : "const Tensor ", name, " = ");
  }

  /// How many calls from `first` on go through a whole list, each on the result of the one before.
  std::size_t loop_length(const std::vector<Statement>& statements, std::size_t first, std::size_t& chained) {
    const int list = statements[first].member < 0 ? -1 : members_.list_of(statements[first].member);
    if (list < 0 || first + 1 == statements.size() || statements[first].outputs.size() != 1) return 0;
    const std::vector<Value>& second = statements[first + 1].inputs;
    chained = static_cast<std::size_t>(ranges::find(second, statements[first].outputs[0]) - second.begin());
    std::vector<Value> expected = statements[first].inputs;
    std::size_t at = first;
    for (int item = list + 1; item < ir_.module.members[list].end; item = ir_.module.members[item].end, ++at) {
      if (at == statements.size() || chained >= expected.size() || statements[at].member != item ||
          statements[at].inputs != expected)
        return 0;
      if (at > first && uses_[expected[chained]] != 1) return 0;
      expected[chained] = statements[at].outputs[0];
    }
    return at - first;
  }

  /// Gives the number of further statements that it has written.
  std::size_t write_statement(const std::vector<Statement>& statements, std::size_t index) {
    const Statement& now = statements[index];
    std::size_t chained = 0;
    if (const std::size_t length = loop_length(statements, index, chained)) {
      const Value last = statements[index + length - 1].outputs[0];
      const std::string item = names_.value("block");
      Strings arguments = texts(now.inputs);
      const std::string start = std::exchange(arguments[chained], (expressions_[last] = {variable(last)}).text);
      lines_.push_back({start, last,
                        concat("for (auto& ", item, " : ", members_.access(owner_, members_.list_of(now.member)), ") ",
                               variable(last), " = ", item, '(', listed(arguments), ");")});
      return length - 1;
    }
    const Expression expression =
        now.member < 0 ? expression_of(now.node)
                       : Expression{concat(members_.access(owner_, now.member), '(', listed(texts(now.inputs)), ')')};
    if (now.outputs.size() != 1 || has_regions(now)) {
      lines_.push_back({concat(now.outputs.empty() ? "" : declaration(now.node, now.outputs), expression.text, ';')});
      return 0;
    }
    const Value result = now.outputs[0];
    const int touched = now.member < 0 && ir_.nodes[now.node].has_member() ? ir_.nodes[now.node].target : now.member;
    const bool is_pure = touched < 0 || !members_.is_written[static_cast<std::size_t>(touched)];
    const bool is_last = index + 1 == statements.size();
    if (is_pure && uses_[result] == 1 && (is_last || width_of(expression.text) <= max_inlined)) {
      expressions_[result] = expression;
    } else {
      expressions_[result] = {variable(result)};
      lines_.push_back({expression.text, result});
    }
    return 0;
  }

  /// It must not depend on the values' numbers, or equal blocks would be written differently.
  static std::size_t width_of(const std::string& text) {
    std::size_t width = 0;
    for (std::size_t index = 0; const std::string_view piece : pieces_of(text, marker))
      width += index++ % 2 == 0 ? piece.size() : 1;
    return width;
  }

  /// The lines, in which a variable is used again once its value has been read for the last time.
  std::string with_variables() {
    std::map<std::string, std::size_t, std::less<>> last_line;
    for (std::size_t index = 0; index < lines_.size(); ++index)
      for (const std::string* text : {&lines_[index].text, &lines_[index].then})
        for (std::size_t at = 0; const std::string_view piece : pieces_of(*text, marker))
          if (at++ % 2 == 1) last_line[std::string{piece}] = text == &lines_[index].then ? index + 1 : index;
    ByName<std::string> named;
    std::vector<std::pair<std::string, std::size_t>> variables;  // Each with the line from which it is free.
    const auto resolved = [&](const std::string& text) {
      std::string result;
      for (std::size_t at = 0; const std::string_view piece : pieces_of(text, marker))
        result += at++ % 2 == 0 ? piece : named.find(piece)->second;
      return concat(result, '\n');
    };
    std::string body;
    for (std::size_t index = 0; index < lines_.size(); ++index) {
      const Line& line = lines_[index];
      if (line.target == Value::none) {
        body += "    " + resolved(line.text);
        continue;
      }
      auto free = ranges::find_if(variables, [&](const auto& each) { return each.second <= index; });
      const bool is_new = free == variables.end();
      if (is_new) free = variables.emplace(free, names_.value(concat("yzuvw"[variables.size() % 5])), 0);
      const std::string key = concat(static_cast<int>(line.target));
      if (const std::string value = resolved(line.text + ';'); value != free->first + ";\n")
        body += concat("    ", is_new ? "Tensor " : "", free->first, " = ", value);
      named[key] = free->first;
      free->second = last_line[key];
      if (!line.then.empty()) body += "    " + resolved(line.then);
    }
    return body;
  }

  const Ir& ir_;
  const Members& members_;
  int owner_;
  cpp::Identifiers<>& names_;
  Strings parameters_;
  std::set<Value> own_;
  std::map<Value, int> uses_;
  std::map<Value, Expression> expressions_;
  std::vector<Line> lines_;
  std::string indent_ = "    ";
};

}  // namespace wick::detail::importer::header
WICK_END_COMPACT
