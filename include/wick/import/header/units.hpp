// What each member of an imported model is in the header that `to_cpp` writes. Each call of a module in its graph
// becomes a `forward`, from the leaves up. A module whose calls cannot be one function has none, and its caller does
// its work. Modules that are then written alike but for their sizes share a struct.
#pragma once

#include <algorithm>

#include <wick/import/header/frames.hpp>
#include <wick/import/header/layers.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::header {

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

/// It borrows its arguments.
class Units {
 public:
  std::vector<Struct> structs;  ///< Each after those of its members.
  cpp::Identifiers<> type_names;

  Units(const Imported& module, const Ir& ir)
      : ir_{ir},
        tree_{tree_of(module)},
        units_(static_cast<std::size_t>(ir.module.members.size())),
        members_{
            [this](int owner, int member) { return access(owner, member); },
            [this](int member) { return unit(record(member).parent).form == Form::list ? record(member).parent : -1; },
            written_members(ir)},
        frames_{ir, members_.is_written} {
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
    for (const char* taken : {"Module", "Tensor", "Tensors"}) type_names.fresh(taken);
    for (int member = ir.module.members.size(); member-- > 0;) settle(member);
  }
  Units(const Units&) = delete;
  Units& operator=(const Units&) = delete;

  Unit& unit(int member) { return units_[static_cast<std::size_t>(member)]; }
  const MemberRecord& record(int member) const { return ir_.module.members[member]; }

  std::vector<int> children(int parent, bool with_slots = true) {
    std::vector<int> all;
    for (int child = parent + 1; child < record(parent).end; child = record(child).end)
      if (with_slots ? unit(child).has_slots : record(child).kind == MemberKind::module) all.push_back(child);
    return all;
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

  cpp::Identifiers<> name_fields(int member) {
    cpp::Identifiers<> names;
    for (const char* taken : {"forward", "nn", "reset_parameters"}) names.fresh(taken);
    for (const int child : children(member)) {
      const std::string name = concat(ir_.module.name(child));
      const bool keeps = cpp::Identifiers<>::is_usable(name) && name[0] != '_' && !name.starts_with("Tensor") &&
                         ranges::any_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
      unit(child).identifier = keeps ? names.fresh(name) : names.value(name);
      if (keeps && name[0] < 'a') type_names.fresh(name);
    }
    return names;
  }

 private:
  std::string access(int owner, int member) {
    const int parent = record(member).parent;
    if (parent == owner) return unit(member).identifier;
    if (unit(parent).form == Form::list) return concat(access(owner, parent), '[', ir_.module.name(member), ']');
    if (unit(parent).form == Form::sequential)
      return concat(access(owner, parent), ".get<", ir_.module.name(member), ">()");
    const std::string own = concat(ir_.module.name(member));
    return concat(access(owner, parent), '.', unit(member).identifier.empty() ? own : unit(member).identifier);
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
    std::erase_if(own.frames, [&](int frame) { return frame > 0 && frames_.is_empty(frame); });
    std::vector<Statement> calls;
    if (own.form == Form::none && member > 0 && !settle_layer(member, calls) && own.has_slots &&
        !settle_list(member, calls))
      settle_struct(member, calls);
    if (member == 0) return settle_struct(member, calls);
    if (own.form == Form::slot || own.form == Form::layer)
      own.key = concat(own.declaration.type, '{', own.declaration.arguments, '}');
    for (std::size_t index = 0; index < own.frames.size(); ++index)
      frames_.hand_up(own.frames[index], calls.empty() ? std::nullopt : std::optional{calls[index]});
  }

  bool settle_layer(int member, std::vector<Statement>& calls) {
    Unit& own = unit(member);
    std::optional<Declaration> layer;
    std::vector<Statement> found;
    for (const int frame : own.frames) {
      const std::vector<Statement> statements = frames_.statements_of(frame);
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
        own.frames.size() == 1 ? frames_.statements_of(own.frames[0]) : std::vector<Statement>{};
    bool is_chain = statements.size() == items.size() &&
                    frames_.results_of_frame(own.frames[0], statements) == statements.back().outputs;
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

  void settle_struct(int member, std::vector<Statement>& calls) {
    Unit& own = unit(member);
    own.form = Form::structure;
    name_fields(member);
    std::string forward;
    for (const int frame : own.frames) {
      if (frame > 0) frames_.hoist_shared(frame);
      const std::vector<Statement> statements = frames_.statements_of(frame);
      cpp::Identifiers<> names = name_fields(member);
      FunctionWriter function{ir_, members_, member, names};
      for (const Value input : frame == 0 ? inputs_of(ir_, Region::root) : std::vector<Value>{})
        function.add_input(input, concat(ir_.text(ir_.producer(input).name)));
      const std::vector<Value> outputs =
          frame == 0 ? outputs_of(ir_, Region::root) : frames_.results_of_frame(frame, statements);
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
    own.type = types_.try_emplace(key, structs.size()).first->second;
    if (own.type == structs.size()) structs.push_back({{}, forward});
    structs[own.type].instances.push_back(member);
    own.key = concat("struct ", own.type);
  }

  const Ir& ir_;
  Tree tree_;
  std::vector<Unit> units_;
  Members members_;
  Frames frames_;
  ByName<std::size_t> types_;
};

}  // namespace wick::detail::importer::header
WICK_END_COMPACT
