// The dynamic sizes of a .pt2 model's inputs, and the conditions under which its graph is right.
#pragma once

#include <wick/import/builder.hpp>
#include <wick/import/torch/exported_json.hpp>
#include <wick/import/torch/formula.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::pt2 {

class Conditions {
 public:
  /// Notes the sizes of input `input`, which Python knew as `source`, and gives them as its port has them.
  std::vector<PortSize> add_input(std::size_t input, const std::string& name, const std::string& source,
                                  const Json& sizes) {
    std::vector<PortSize> port;
    for (const Json& size : items_of(sizes)) {
      const Place place{input, static_cast<int>(port.size())};
      places_[concat(source, ".size()[", place.dim, ']')] = place;
      if (const auto [kind, value] = choice_of(size); kind == "as_int") {
        port.push_back({std::max<i64>(integer_of(value), 0)});
      } else {
        const std::string label = concat(name, '.', place.dim);
        const Formula formula = FormulaParser::parse(text_of(value.at("expr_str")));
        port.push_back({-1, formula.symbol() ? *formula.symbol() : label});
        dynamic_.push_back({place, formula, port.back().name, label});
      }
    }
    return port;
  }

  void add_number(std::size_t input, const std::string& name, const std::string& source, const Json& value) {
    places_[source] = {input, -1};
    if (const auto [kind, symbol] = choice_of(value); kind == "as_expr")
      dynamic_.push_back({{input, -1}, FormulaParser::parse(text_of(symbol.at("expr_str"))), name, name});
  }

  /// Takes the ranges and the guards, and gives the model the bounds that follow.
  void finish(const Json& program, ModelBuilder& builder) {
    ByName<i64>& bounds = builder.model.bounds;
    for (const auto& [symbol, range] : program.at("range_constraints").get_ref<const Json::object_t&>()) {
      // PyTorch assumes that a dynamic size is at least 2, and does not hold its callers to that.
      const Json& low = range.at("min_val");
      if (!low.is_null() && integer_of(low) > 2) least_[symbol] = integer_of(low);
      if (const std::optional<i64> high = upper_end(range)) bounds[symbol] = most_[symbol] = *high;
    }
    for (const Dynamic& size : dynamic_) {
      std::vector<std::string> symbols;
      size.formula.list_variables(symbols);
      if (ranges::all_of(symbols, [&](const std::string& symbol) { return most_.contains(symbol); }))
        bounds[size.name] = size.formula.evaluate([&](const std::string& symbol) { return most_[symbol]; }).integer();
    }
    if (!program.contains("guards_code")) return;
    for (const Json& guard : items_of(program.at("guards_code"))) {
      const std::string& text = text_of(guard);
      // How an input lies in memory makes no difference to the result.
      if (text.find(".stride()") != std::string::npos || text.find(".storage_offset()") != std::string::npos) continue;
      std::vector<std::string> names;
      guards_.emplace_back(FormulaParser::parse(text), text).first.list_variables(names);
      for (const std::string& name : names)
        if (!find_place(name)) builder.unsupported(concat("a condition on ", name), text);
    }
  }

  void check(const Data& inputs) const {
    const auto size_at = [&](const Place& place) {
      return place.dim < 0 ? inputs[place.input] : Datum{inputs[place.input].tensor().size(place.dim)};
    };
    ByName<Datum> symbols;
    const auto lookup = [&](const std::string& name) { return symbols[name]; };
    for (const Dynamic& size : dynamic_)
      if (const std::string* symbol = size.formula.symbol()) symbols.try_emplace(*symbol, size_at(size.place));
    for (const Dynamic& size : dynamic_) {
      std::vector<std::string> names;
      size.formula.list_variables(names);
      // A size may be `a · s + b` of a symbol that stands nowhere else.
      if (names.size() == 1 && !symbols.contains(names[0])) {
        const Datum offset = size.formula.evaluate([](const std::string&) { return 0; });
        const Datum slope = calculate(Math::sub, size.formula.evaluate([](const std::string&) { return 1; }), offset);
        symbols[names[0]] = calculate(Math::floor_divide, calculate(Math::sub, size_at(size.place), offset), slope);
      }
      require(calculate(Math::eq, size_at(size.place), size.formula.evaluate(lookup)),
              concat("the size ", size.label, " fits the other sizes as it did when the model was exported"));
    }
    for (const auto& [symbol, value] : symbols) {
      const auto limit = [&, &symbol = symbol, &value = value](const ByName<i64>& limits, Math order,
                                                               const char* words) {
        if (const auto found = limits.find(symbol); found != limits.end())
          require(calculate(order, value, found->second),
                  concat("the model was exported for a size ", symbol, " of at ", words, found->second));
      };
      limit(least_, Math::ge, "least ");
      limit(most_, Math::le, "most ");
    }
    for (const auto& [guard, text] : guards_)
      require(guard.evaluate([&](const std::string& name) { return size_at(places_.at(name)); }),
              concat("the model was exported on the condition ", text));
  }

 private:
  struct Place {
    std::size_t input = 0;
    int dim = 0;  ///< Or -1 for an input that is a number.
  };

  struct Dynamic {
    Place place;
    Formula formula;
    std::string name;
    std::string label;
  };

  /// A guard knows `*inputs` and `**options` by those names, where the signature has `inputs_0` and the keys alone.
  bool find_place(const std::string& name) {
    const std::size_t end = name.find("']["), close = name.find(']', end + 2);
    if (places_.contains(name) || end == std::string::npos || close == std::string::npos) return places_.contains(name);
    const std::string key = name.substr(end + 3, close - end - 3);
    const auto found =
        places_.find(key.starts_with('\'') ? concat('L', name.substr(end + 2))
                                           : concat(name.substr(0, end), '_', key, '\'', name.substr(close)));
    if (found != places_.end()) places_[name] = found->second;
    return found != places_.end();
  }

  ByName<Place> places_;  ///< By what the guards call them.
  std::vector<Dynamic> dynamic_;
  ByName<i64> least_;
  ByName<i64> most_;
  std::vector<std::pair<Formula, std::string>> guards_;
};

/// How Python names each leaf of the tree `spec`, whose own name is `source`.
inline void list_sources(const Json& spec, const std::string& source, std::vector<std::string>& sources) {
  if (spec.at("type").is_null()) return sources.push_back(source);
  const Json keys = spec.at("context").is_string() ? Json::parse(text_of(spec.at("context")), nullptr, false) : Json{};
  const bool has_keys = text_of(spec.at("type")).ends_with("ict") && keys.is_array();
  for (std::size_t index = 0; const Json& child : items_of(spec.at("children_spec"))) {
    const Json* const key = has_keys ? &keys.at(index) : nullptr;
    if (key && key->is_string()) list_sources(child, concat(source, "['", text_of(*key), "']"), sources);
    else list_sources(child, concat(source, '[', key ? integer_of(*key) : static_cast<i64>(index), ']'), sources);
    ++index;
  }
}

/// The same for the arguments of `forward`: `L['x']`, `L['pair'][0]`.
inline std::vector<std::string> input_sources(const Json& signature) {
  std::vector<std::string> sources;
  if (!signature.contains("forward_arg_names") || signature.at("forward_arg_names").is_null()) return sources;
  const Json tree = parse_json(text_of(signature.at("in_spec")));
  const Json& groups = tree.at(1).at("children_spec");
  for (std::size_t index = 0; const Json& child : items_of(groups.at(0).at("children_spec")))
    list_sources(child, concat("L['", text_of(signature.at("forward_arg_names").at(index++)), "']"), sources);
  list_sources(groups.at(1), "L", sources);
  return sources;
}

}  // namespace wick::detail::importer::pt2
WICK_END_COMPACT
