// The declarations of generated C++: structs with a module's slots, and the types of a method's arguments and results.
#pragma once

#include <algorithm>

#include <wick/core/name_map.hpp>
#include <wick/core/parameter_state.hpp>
#include <wick/toolkit/cpp_text.hpp>
#include <wick/toolkit/printers.hpp>

namespace wick::detail::cpp {

/// Writes a struct for each different module, list or dictionary that has slots below it.
WICK_LAZY class Structs {
 public:
  explicit Structs(const Tree& module) : type_{module.type}, sites_{module.sites}, names_{type_.members.size()} {
    for (const char* taken : {"Module", "Size", "Tensor", "Tensors"}) types_.fresh(taken);
  }

  /// The definitions, up to the last field of `Module`. Its fields are named in `scope`.
  std::string open_root(Identifiers<>& scope, Strings& items) {
    const std::string body = fields(0, scope, items);
    return concat(definitions_, "struct Module", body);
  }

  /// How the root's method spells a member.
  std::string access(int member) const {
    const int parent = type_.members[member].parent;
    return parent == 0 ? names_[member] : concat(access(parent), '.', names_[member]);
  }

 private:
  /// WICK_MODULE takes about 300 items, so a longer list goes on in a derived struct.
  static constexpr std::size_t most_items = 200;

  std::string fields(int parent, Identifiers<>& scope, Strings& items) {
    std::string body = " {\n";
    for (int child = parent + 1; child < type_.members[parent].end; child = type_.members[child].end) {
      const auto* const first = type_.members.begin();
      if (std::none_of(first + child, first + type_.members[child].end,
                       [](const MemberRecord& record) { return has_slot(record.kind); }))
        continue;
      if (items.size() == most_items) {
        const std::string base = define("Part", body, items);
        body = concat(" : ", base, " {\n");
        items = {concat("base(", base, ')')};
      }
      const std::string step = concat(type_.name(child));
      if (step.find('\0') != std::string::npos)
        raise("to_cpp: ", escaped(type_.path(child).view()), ": a field's name cannot hold a zero byte");
      const std::string& name = names_[child] = scope.value(step);
      body += concat("  ", declaration(child), '\n');
      items.push_back(name == step ? name : concat("named(", name, ", ", string_literal(step), ')'));
    }
    return body;
  }

  std::string declaration(int member) {
    const MemberRecord& record = type_.members[member];
    const std::string& name = names_[member];
    if (!has_slot(record.kind)) {
      Identifiers<> scope;
      scope.fresh("forward");
      Strings items;
      const std::string body = fields(member, scope, items);
      return concat(define(record.class_name[0] ? record.class_name : name_of(record.kind), body, items), ' ', name,
                    ';');
    }
    if (record.start.form == StartRecord::Form::tensor && record.kind == MemberKind::state) {
      if (sites_.empty())
        raise("to_cpp: ", escaped(type_.path(member).view()),
              ": this State starts as a tensor, which the graph does not hold: call to_cpp(graph, module)");
      const Tensor start = start_value_of(*sites_[member].slot);
      return concat("wick::State ", name, '{',
                    constant_expression(record.type, real_content(start, {"to_cpp"}).storage()), "};");
    }
    // An optimiser's shared zeros become the start value 0.
    const bool has_start = record.start.form == StartRecord::Form::number ||
                           (record.start.form == StartRecord::Form::tensor &&
                            !parameter_state_of(type_.path(member).view(), record.kind).empty());
    const std::string value = has_start ? number_literal(record.start.dtype, record.start.bits) : "";
    const DType dtype = record.type.dtype;
    if (record.kind == MemberKind::attribute) {
      const bool is_narrow = has_start && dtype == DType::f32;
      return concat("wick::Attribute<", element_name(dtype), "> ", name, '{',
                    is_narrow ? concat("static_cast<float>(", value, ')') : value, "};");
    }
    std::string arguments = shape_literal(record.type.shape);
    if (has_start || dtype != DType::f32 || record.type.shape.rank == 0)
      arguments = concat("{wick::Spec{", dtype_literal(dtype), ", ", arguments, '}', has_start ? ", " : "", value, '}');
    return concat("wick::", name_of(record.kind), ' ', name, arguments, ';');
  }

  std::string define(std::string_view class_name, const std::string& body, const Strings& items) {
    std::string& name = known_[concat(class_name, body, listed(items))];
    if (!name.empty()) return name;
    name = types_.type(class_name);
    definitions_.write("struct ", name, body, "  WICK_MODULE(", name, ", ", listed(items), ");\n};\n\n");
    return name;
  }

  const ConcreteType& type_;
  const Pool<Tree::Site>& sites_;
  Pool<std::string> names_;
  Identifiers<> types_;
  NameMap<std::string> known_;
  Text definitions_;
};

/// An argument or a result, or a part of one.
struct Nest {
  enum class Form : std::uint8_t { leaf, optional, vector, tuple, filler };

  Form form = Form::leaf;
  std::string name{};
  std::string type{};
  int index = 0;  ///< A leaf's place among all leaves, or a filler's length.
  List<Nest> parts{};
};

/// Finds C++ types for leaves that have paths such as `state.0`. A graph keeps the lengths of its vectors and optionals
/// but not where they were, so each goes to the first place that it fits. Any choice takes the same calls.
WICK_LAZY class Nester {
 public:
  /// The name of each of `leaves` is its whole path.
  Nester(const List<Nest>& leaves, const Pool<int>& lengths) : leaves_{leaves}, lengths_{lengths} {}

  List<Nest> arguments() {
    List<Nest> all = parts(0, leaves_.size(), 0);
    while (next_ < lengths_.size()) all.push_back(filler());
    return all;
  }

  static Nest tuple_of(List<Nest> parts) {
    Strings types;
    for (const Nest& part : parts) types.push_back(part.type);
    return {.form = Nest::Form::tuple, .type = concat("std::tuple<", listed(types), '>'), .parts = std::move(parts)};
  }

 private:
  std::string_view step(std::size_t leaf, std::size_t start) const {
    const std::string_view rest = std::string_view{leaves_[leaf].name}.substr(start);
    return rest.substr(0, rest.find('.'));
  }
  bool goes_on(std::size_t leaf, std::size_t start) const {
    return start + step(leaf, start).size() < leaves_[leaf].name.size();
  }
  std::size_t end_of_part(std::size_t first, std::size_t last, std::size_t start) const {
    std::size_t end = first + 1;
    while (end < last && goes_on(first, start) && goes_on(end, start) && step(end, start) == step(first, start)) ++end;
    return end;
  }

  bool next_is(int length) const { return next_ < lengths_.size() && lengths_[next_] == length; }

  /// Something with the next length and no leaf.
  Nest filler() {
    const int length = lengths_[next_++];
    return {Nest::Form::filler, "absent", length == 0 ? "std::optional<Tensor>" : "std::vector<std::tuple<>>", length};
  }

  /// The leaves from `first` to `last`, grouped by the step of their paths that begins at `start`.
  List<Nest> parts(std::size_t first, std::size_t last, std::size_t start) {
    List<Nest> all;
    while (first < last) {
      const std::size_t end = end_of_part(first, last, start);
      const std::string_view name = step(first, start);
      Nest part = goes_on(first, start) ? group(first, end, start + name.size() + 1) : leaf(first);
      part.name = name;
      all.push_back(std::move(part));
      while (start == 0 && next_is(0)) all.push_back(filler());
      first = end;
    }
    return all;
  }

  /// Optionals usually come last, so a leaf becomes one only if the leaves after it are too few.
  Nest leaf(std::size_t index) {
    const auto ones = [this] {
      return static_cast<std::size_t>(std::count(lengths_.begin() + next_, lengths_.end(), 1));
    };
    if (!next_is(1) || ones() < leaves_.size() - index) return leaves_[index];
    ++next_;
    return optional_of(leaves_[index]);
  }

  Nest group(std::size_t first, std::size_t last, std::size_t start) {
    int count = 0;
    for (std::size_t at = first; at < last; at = end_of_part(at, last, start)) ++count;
    const int before = next_;
    if (next_is(count)) {
      ++next_;
      List<Nest> items = parts(first, last, start);
      const std::string type = items[0].type;
      if (ranges::count(items, type, &Nest::type) == count)
        return {.form = Nest::Form::vector, .type = concat("std::vector<", type, '>'), .parts = std::move(items)};
      next_ = before;
    }
    const bool is_optional = next_is(1);
    next_ += is_optional;
    const Nest tuple = tuple_of(parts(first, last, start));
    return is_optional ? optional_of(tuple) : tuple;
  }

  static Nest optional_of(const Nest& part) {
    return {.form = Nest::Form::optional, .type = concat("std::optional<", part.type, '>'), .parts = {part}};
  }

  const List<Nest>& leaves_;
  const Pool<int>& lengths_;
  int next_ = 0;
};

}  // namespace wick::detail::cpp
