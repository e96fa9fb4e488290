// `to_cpp` of an imported model: the text of its structs and of the header around them.
#pragma once

#include <wick/import/header/units.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {
namespace header {

class HeaderWriter {
 public:
  HeaderWriter(const Imported& module, const Ir& ir) : ir_{ir}, units_{module, ir} {}

  std::string write(std::string_view name, const std::vector<Spec>& specs) {
    std::string structs;
    for (const Struct& type : units_.structs) structs += define(type);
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
  /// That of a list follows from those of its items.
  Declaration declaration_of(int member) {
    const Unit& own = units_.unit(member);
    if (own.form != Form::list && own.form != Form::sequential) return own.declaration;
    Declaration list;
    Strings types;
    Strings values;
    for (const int item : units_.items_of(member)) {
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
    std::string name = units_.unit(member).class_name;
    if (name.empty() || name == "Sequential" || name == "ModuleList") {
      // Without a class, it is named after its place: `layer.0` is a `Layer`.
      while (units_.record(member).parent > 0 &&
             std::isdigit(static_cast<unsigned char>(ir_.module.name(member).view()[0])) != 0)
        member = units_.record(member).parent;
      name.clear();
      const std::string place = concat(ir_.module.name(member));
      for (const std::string_view word : pieces_of(place, '_'))
        if (!word.empty())
          name += concat(static_cast<char>(std::toupper(static_cast<unsigned char>(word[0]))), word.substr(1));
    }
    return units_.type_names.type(name);
  }

  /// A number that differs between the instances becomes a parameter of the constructor.
  std::string define(const Struct& type) {
    const int first = type.instances.back();
    const std::string name = type_name_for(first);
    std::vector<std::vector<std::pair<std::string, i64>>> numbers;
    for (const int instance : type.instances) {
      numbers.emplace_back();
      for (const int child : units_.children(instance))
        for (const auto& number : declaration_of(child).numbers) numbers.back().push_back(number);
      units_.unit(instance).declaration = {name};
    }
    cpp::Identifiers<> names = units_.name_fields(first);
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
        Declaration& own = units_.unit(type.instances[index]).declaration;
        own.arguments += concat(own.arguments.empty() ? "" : ", ", own.number(parameter.c_str(), column[index]));
      }
      return parameter;
    };

    std::string bases;
    std::string fields = " {\n";
    std::string initializers;
    Strings items;
    for (const int child : units_.children(first)) {
      if (items.size() == max_fields) {
        if (!initializers.empty())
          raise("to_cpp: ", name, " would have over ", max_fields, " members of varying sizes");
        const std::string base = units_.type_names.type("Weights");
        bases += concat("\nstruct ", base, fields, "  WICK_MODULE(", base, ", ", listed(items), ");\n};\n");
        fields = concat(" : ", base, " {\n");
        items = {concat("base(", base, ')')};
      }
      const Declaration declaration = declaration_of(child);
      const std::string& field = units_.unit(child).identifier;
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
  Units units_;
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
