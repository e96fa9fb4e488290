// The graph's tables, and the few edits that keep their links right. Nothing here checks that an edit makes sense.
//
// A graph is in single-assignment form. Each region is a list of nodes in the order in which they run: placeholders
// first, and one output last. A node may use any value defined earlier in its own region or in an enclosing one.
// Effects are ordered by their place in the list. Sizes and scalars are values without dimensions.
#pragma once

#include <algorithm>
#include <vector>

#include <wick/core/concrete_type.hpp>
#include <wick/core/storage.hpp>
#include <wick/ops/table.hpp>

namespace wick {

// Handles into one graph. They stay valid through edits, and mean the same in its copies.
enum class Node : int { none = -1 };
enum class Value : int { none = -1 };
enum class Region : int { none = -1, root = 0 };

enum class NodeKind : std::uint8_t {
  placeholder,    ///< An input of the graph or of a region.
  get_attr,       ///< Reads a slot of the module.
  set_attr,       ///< Writes its operand to a slot.
  constant,       ///< A tensor that was real when it was met.
  call_function,  ///< Applies an operator.
  call_method,    ///< Calls a method of a member that is not traced through.
  call_module,    ///< Calls a leaf module, or without a target something that has a name. Its region is the body.
  cond,           ///< Runs its first region if its operand holds, else its second. The results are that region's.
  loop,           ///< Carries its operands through its second region for as long as its first gives true.
  scan,           ///< Runs its region along the first dimension of its last operands, carrying the first `target`.
  output,         ///< Ends a region, with the region's results as operands.
};

namespace detail {

constexpr const char* name_of(NodeKind kind) {
  constexpr const char* names[] = {"placeholder", "get_attr", "set_attr", "constant", "call_function", "call_method",
                                   "call_module", "cond",     "loop",     "scan",     "output"};
  return names[static_cast<int>(kind)];
}

/// An interface has a function for each signature that it is called with, which is part of that function's name:
/// `forward(f32[1, 32])`.
constexpr std::string_view called_method(std::string_view function) { return function.substr(0, function.find('(')); }

// What the checks that loops record for themselves are about.
inline constexpr char carried_shape_rule[] = "a carried value keeps its shape";
inline constexpr char scanned_length_rule[] = "scan runs along tensors of one length";

/// The handle `steps` after `first`. A node's results, and its regions, have consecutive handles.
template <class Handle>
constexpr Handle offset(Handle first, int steps) {
  return static_cast<Handle>(static_cast<int>(first) + steps);
}

struct NodeRecord {
  NodeKind kind = NodeKind::output;
  Op op{};
  const CustomOperator* custom = nullptr;  ///< If `op` is `custom_op`.
  std::uint16_t dynamic =
      0;            ///< Bit `i` says that attribute `i` is the next of the last operands. Its word is a bound.
  int target = -1;  ///< The member that is read, written or called, or the index of a constant.
  Extent name{};    ///< In `characters`: an input's name, what a check is about, or a logged line's pattern.
  Extent key{};     ///< In `characters`: what the user attached to an input.
  Region first_region = Region::none;
  int region_count = 0;
  int frame = 0;
  Origin origin{};

  // Set by `Ir::create` and `Ir::link`.
  Extent operands{};    ///< In `uses`.
  Extent attributes{};  ///< In `attributes`.
  Value first_result = Value::none;
  int result_count = 0;
  Region region = Region::none;  ///< None once the node is erased.
  i64 order = 0;                 ///< Rises along the region.
  Node previous = Node::none;
  Node next = Node::none;

  constexpr bool has_operator_of(const NodeRecord& other) const {
    return op == other.op && (op != custom_op || custom == other.custom);
  }
  constexpr bool has_member() const { return target >= 0 && kind != NodeKind::constant && kind != NodeKind::scan; }
};

struct ValueRecord {
  Type type{};
  Node node = Node::none;
  int first_use = -1;
};

/// An operand of a node, and a link in its value's list of uses.
struct Use {
  Value value = Value::none;
  Node user = Node::none;
  int previous = -1;
  int next = -1;
};

struct RegionRecord {
  Node first = Node::none;
  Node last = Node::none;
  Node owner = Node::none;
};

/// One call of a module. The first frame is the traced method itself.
struct FrameRecord {
  int parent = -1;
  int member = 0;
  const char* method = "";
  Location where{};
};

struct DimensionRecord {
  Extent name{};
  i64 bound = 0;
};

/// What the type of one of the method's placeholders does not say.
struct InputRecord {
  bool is_scalar = false;
  bool has_default = false;
  i64 fallback = 0;  ///< The default: the bits of a double if the input is floating, and otherwise the integer.

  friend constexpr bool operator==(const InputRecord&, const InputRecord&) = default;
};

/// A reflected struct among the arguments or the results.
struct ClassRecord {
  Extent name{};
  Extent fields{};  ///< In `field_names`.
};

struct MethodRecord {
  Extent schema{};
  int optional_lengths = 0;  ///< How many of the last entries of `input_layout` are those of the declared defaults.
};

/// The tables of plain data. `Table<T, Index, Number>` holds the one with that number, so that a graph that was traced
/// by the compiler can keep the same tables in arrays.
template <template <class, class, int> class Table>
struct IrTables {
  Table<NodeRecord, Node, 0> nodes{};
  Table<ValueRecord, Value, 1> values{};
  Table<Use, int, 2> uses{};
  Table<i64, int, 3> attributes{};
  Table<RegionRecord, Region, 4> regions{};
  Table<FrameRecord, int, 5> frames{};
  Table<char, int, 6> characters{};
  Table<DimensionRecord, int, 7> dimensions{};  ///< What the named labels of types stand for.
  Table<int, int, 8> input_layout{};            ///< The length of each vector and optional among the arguments.
  Table<int, int, 9> output_layout{};
  Table<InputRecord, int, 10> inputs{};
  Table<Extent, int, 11> output_names{};
  Table<ClassRecord, int, 12> classes{};
  Table<Extent, int, 13> field_names{};
  MethodRecord method{};
};

inline constexpr int ir_table_count = 14;

/// Calls `function` with each table of `a` and the same table of `b`.
template <class A, class B, class Function>
constexpr void zip_tables(A& a, B& b, Function function) {
  function(a.nodes, b.nodes);
  function(a.values, b.values);
  function(a.uses, b.uses);
  function(a.attributes, b.attributes);
  function(a.regions, b.regions);
  function(a.frames, b.frames);
  function(a.characters, b.characters);
  function(a.dimensions, b.dimensions);
  function(a.input_layout, b.input_layout);
  function(a.output_layout, b.output_layout);
  function(a.inputs, b.inputs);
  function(a.output_names, b.output_names);
  function(a.classes, b.classes);
  function(a.field_names, b.field_names);
}

template <class T, class Index, int>
using GrowingTable = Pool<T, Index>;

struct Ir : IrTables<GrowingTable> {
  Pool<Ref<Storage>> constants;
  ConcreteType module;

  constexpr Value operand(Node node, int index) const { return uses[nodes[node].operands.first + index].value; }
  constexpr Value result(Node node, int index = 0) const { return offset(nodes[node].first_result, index); }
  constexpr Region region(Node node, int index) const { return offset(nodes[node].first_region, index); }
  constexpr const Type& type(Value value) const { return values[value].type; }
  constexpr const NodeRecord& producer(Value value) const { return nodes[values[value].node]; }
  constexpr std::string_view text(Extent extent) const { return stored_text(characters, extent); }
  /// A placeholder that no argument declared is a tensor.
  constexpr InputRecord input(int index) const { return index < inputs.size() ? inputs[index] : InputRecord{}; }

  constexpr std::span<const i64> attributes_of(Node node) const {
    const Extent extent = nodes[node].attributes;
    if (extent.count == 0) return {};
    return {attributes.begin() + extent.first, static_cast<std::size_t>(extent.count)};
  }

  /// Of a `call_function`.
  constexpr const Operator& description(Node node) const { return describe(nodes[node].op, nodes[node].custom); }
  constexpr std::string_view operation(Node node) const {
    if (nodes[node].kind == NodeKind::call_module && nodes[node].target < 0) return text(nodes[node].name);
    return nodes[node].kind == NodeKind::call_function ? name_of(nodes[node].op, nodes[node].custom)
                                                       : name_of(nodes[node].kind);
  }
  /// The type that an operator's attributes of the kind `element` have.
  constexpr DType element_type(Node node) const {
    if (nodes[node].result_count > 0) return type(result(node)).dtype;
    return nodes[node].operands.count > 0 ? type(operand(node, 0)).dtype : DType::f32;
  }
  /// True for a `print`, or a call of another log sink.
  bool logs(Node node) const { return nodes[node].op == custom_op && description(node).sink != nullptr; }

  /// How many operands are tensors to the operator. The rest are its dynamic attributes.
  constexpr int tensor_count(Node node) const {
    return nodes[node].operands.count - std::popcount(nodes[node].dynamic);
  }

  /// The user's line that a node comes from: its own, or that of the nearest call of a module around it.
  constexpr Location users_line(Location where, int frame) const {
    for (Location place = where;; place = frames[frame].where, frame = frames[frame].parent) {
      if (place.is_users()) return place;
      if (frame < 0) return where;
    }
  }

  /// Makes a node that is in no region yet, without operands, attributes or results.
  constexpr Node create(NodeRecord record) {
    record.operands = {uses.size(), 0};
    record.attributes = {attributes.size(), 0};
    record.first_result = static_cast<Value>(values.size());
    record.result_count = 0;
    record.region = Region::none;
    return nodes.push(record);
  }

  // These three extend the node that was created last.
  constexpr void add_operand(Node node, Value value) {
    ++nodes[node].operands.count;
    attach(uses.push({.user = node}), value);
  }
  constexpr void add_attribute(Node node, i64 word) {
    ++nodes[node].attributes.count;
    attributes.push(word);
  }
  constexpr Value add_result(Node node, const Type& result_type) {
    ++nodes[node].result_count;
    return values.push({result_type, node});
  }

  /// Puts a node into a region, before another or at the end.
  constexpr void link(Node node, Region into, Node before = Node::none) {
    RegionRecord& list = regions[into];
    NodeRecord& record = nodes[node];
    record.region = into;
    record.next = before;
    Node& successors_previous = before == Node::none ? list.last : nodes[before].previous;
    record.previous = successors_previous;
    successors_previous = node;
    (record.previous == Node::none ? list.first : nodes[record.previous].next) = node;
    const i64 low = record.previous == Node::none ? 0 : nodes[record.previous].order;
    record.order =
        before == Node::none ? low + order_gap : low + std::min(order_gap >> 16, (nodes[before].order - low) / 2);
    if (record.order == low) renumber(into);
  }

  /// Takes a node out of its region. It keeps its `next`, so a walk can go on from it.
  constexpr void unlink(Node node) {
    NodeRecord& record = nodes[node];
    RegionRecord& list = regions[record.region];
    (record.previous == Node::none ? list.first : nodes[record.previous].next) = record.next;
    (record.next == Node::none ? list.last : nodes[record.next].previous) = record.previous;
    record.region = Region::none;
  }

  /// Removes a node and everything in its regions.
  constexpr void erase(Node node) {
    for (int index = 0; index < nodes[node].region_count; ++index)
      for (const Region inner = region(node, index); regions[inner].last != Node::none;) erase(regions[inner].last);
    drop_operands(node);
    unlink(node);
  }

  constexpr void drop_operands(Node node) {
    Extent& operands = nodes[node].operands;
    while (operands.count > 0) detach(operands.first + --operands.count);
  }

  constexpr void set_use(int use, Value value) {
    detach(use);
    attach(use, value);
  }

  constexpr void replace_uses(Value old, Value replacement) {
    while (old != replacement && values[old].first_use >= 0) set_use(values[old].first_use, replacement);
  }

 private:
  static constexpr i64 order_gap = i64{1} << 32;

  constexpr void renumber(Region region) {
    i64 order = 0;
    for (Node node = regions[region].first; node != Node::none; node = nodes[node].next)
      nodes[node].order = order += order_gap;
  }

  constexpr void attach(int use, Value value) {
    int& first = values[value].first_use;
    uses[use] = {value, uses[use].user, -1, first};
    if (first >= 0) uses[first].previous = use;
    first = use;
  }

  constexpr void detach(int use) {
    const Use& entry = uses[use];
    (entry.previous < 0 ? values[entry.value].first_use : uses[entry.previous].next) = entry.next;
    if (entry.next >= 0) uses[entry.next].previous = entry.previous;
  }
};

enum class Depth : std::uint8_t { whole, to_leaves };

/// Calls `function` on each node of a region in order, and on the nodes in a node's regions after the node itself.
/// The function may erase the node that it is given.
template <Depth How = Depth::whole, class Function>
constexpr void walk(const Ir& ir, Region region, Function&& function) {
  for (Node node = ir.regions[region].first; node != Node::none; node = ir.nodes[node].next) {
    function(node);
    if (How == Depth::to_leaves && ir.nodes[node].kind == NodeKind::call_module) continue;
    for (int index = 0; index < ir.nodes[node].region_count; ++index) walk<How>(ir, ir.region(node, index), function);
  }
}

inline std::vector<Value> operands_of(const Ir& ir, Node node) {
  std::vector<Value> values(static_cast<std::size_t>(ir.nodes[node].operands.count));
  for (int index = 0; Value & value : values) value = ir.operand(node, index++);
  return values;
}

inline std::vector<Value> results_of(const Ir& ir, Node node) {
  std::vector<Value> values(static_cast<std::size_t>(ir.nodes[node].result_count));
  for (int index = 0; Value & value : values) value = ir.result(node, index++);
  return values;
}

inline std::vector<Value> inputs_of(const Ir& ir, Region region) {
  std::vector<Value> values;
  for (Node node = ir.regions[region].first; ir.nodes[node].kind == NodeKind::placeholder; node = ir.nodes[node].next)
    values.push_back(ir.result(node));
  return values;
}

inline std::vector<Value> outputs_of(const Ir& ir, Region region) { return operands_of(ir, ir.regions[region].last); }

/// The values from outside a node that its regions use, once for each use.
inline std::vector<Value> captures_of(const Ir& ir, Node node) {
  std::vector<Value> captures;
  const auto note = [&](Node user) {
    for (const Value value : operands_of(ir, user)) {
      Node owner = ir.regions[ir.producer(value).region].owner;
      while (owner != Node::none && owner != node) owner = ir.regions[ir.nodes[owner].region].owner;
      if (owner != node) captures.push_back(value);
    }
  };
  for (int index = 0; index < ir.nodes[node].region_count; ++index) walk(ir, ir.region(node, index), note);
  return captures;
}

constexpr bool has_effects(const Ir& ir, Node node) {
  const NodeRecord& record = ir.nodes[node];
  if (record.kind == NodeKind::set_attr || record.kind == NodeKind::call_method) return true;
  if (record.kind == NodeKind::call_function) return record.result_count == 0;
  for (int index = 0; index < record.region_count; ++index)
    for (Node inner = ir.regions[ir.region(node, index)].first; inner != Node::none; inner = ir.nodes[inner].next)
      if (has_effects(ir, inner)) return true;
  return false;
}

}  // namespace detail
}  // namespace wick
