// Graph: what a trace records, as a value that can be copied, compared, read, edited and printed.
#pragma once

#include <array>
#include <cstring>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include <wick/core/error.hpp>
#include <wick/core/view.hpp>
#include <wick/graph/check.hpp>
#include <wick/graph/compare.hpp>
#include <wick/graph/ir.hpp>

namespace wick {

class Graph;

namespace detail {

constexpr const Ir& ir_of(const Graph& graph);
constexpr Ir& ir_of(Graph& graph);

// Callers of edits never name these two types, which convert from what a caller would write.

/// A number, a flag, a dtype, or `{value, bound}` for a size that is known only when the program runs.
struct AttributeArgument {
  i64 integer = 0;
  double real = 0;
  bool is_real = false;
  Value size = Value::none;

  constexpr AttributeArgument(std::integral auto number)
      : integer{static_cast<i64>(number)}, real{static_cast<double>(number)} {}
  constexpr AttributeArgument(const double& number) : real{number}, is_real{true} {}
  constexpr AttributeArgument(DType dtype) : integer{static_cast<i64>(dtype)} {}
  constexpr AttributeArgument(Value value, i64 bound) : integer{bound}, size{value} {}
};

WICK_LAZY constexpr Ref<Storage> room_for(const Type& type) {
  if (!is_valid(type.shape)) raise("the shape is negative or too large: ", type.shape);
  Ref<Storage> storage = Storage::allocate(type.bytes());
  if (!storage) raise("out of memory for a tensor of ", type);
  return storage;
}

/// A tensor's elements, shared. The storage is null where they are not known.
struct Elements {
  Type type{};
  Ref<Storage> storage{};

  Elements() = default;
  constexpr Elements(const Type& of, Ref<Storage> bytes) : type{of}, storage{std::move(bytes)} {}
  WICK_LAZY Elements(const View& view) : type{view.dtype(), view.shape()}, storage{room_for(type)} {
    if (type.bytes() != 0) std::memcpy(storage->data(), view.data(), type.bytes());
  }

  /// Unlike a `View`, which has lost the type of its pointer, this works in constant evaluation.
  template <Element T>
  constexpr Elements(const T* data, const Shape& shape) : type{dtype_of<T>, shape}, storage{room_for(type)} {
    unsigned char* to = storage->data();
    for (i64 index = 0; index < shape.numel(); ++index)
      for (const unsigned char byte : std::bit_cast<std::array<unsigned char, sizeof(T)>>(data[index])) *to++ = byte;
  }

  constexpr explicit operator bool() const { return static_cast<bool>(storage); }
};

WICK_LAZY class PathText {
 public:
  constexpr explicit PathText(std::string_view path) { text_ << path; }

  constexpr operator std::string_view() const { return text_.view(); }
  constexpr bool starts_with(std::string_view prefix) const { return text_.view().starts_with(prefix); }
  constexpr bool ends_with(std::string_view suffix) const { return text_.view().ends_with(suffix); }
  constexpr bool operator==(std::string_view other) const { return text_.view() == other; }

 private:
  Text text_;
};

/// The type of output `index`, in the tables of either kind of graph.
template <class Tables>
constexpr const Type& output_type(const Tables& tables, int index) {
  const Extent operands = tables.nodes[tables.regions[Region::root].last].operands;
  if (index < 0 || index >= operands.count) raise("there is no output ", index, ": the graph has ", operands.count);
  return tables.values[tables.uses[operands.first + index].value].type;
}

WICK_LAZY constexpr double attribute_named(const Ir& ir, Node node, std::string_view name) {
  if (ir.nodes[node].kind != NodeKind::call_function)
    raise(ir.operation(node), ": this kind of node has no attributes");
  Text names;
  for (std::size_t index = 0; const AttributeSchema& schema : ir.description(node).attributes) {
    const i64 word = ir.attributes_of(node)[index++];
    if (schema.name == name)
      return holds_real(schema.kind, ir.element_type(node)) ? std::bit_cast<double>(word) : static_cast<double>(word);
    names << (names.empty() ? "" : ", ") << schema.name;
  }
  raise(ir.operation(node), ": there is no attribute '", name, "'; it has ", names.empty() ? "none" : names.view());
}

/// The calls of modules that lead to `frame`, outermost first.
template <class Call>
constexpr std::vector<Call> module_stack(const Ir& ir, int frame) {
  if (frame < 0) return {};
  const FrameRecord& record = ir.frames[frame];
  std::vector<Call> stack = module_stack<Call>(ir, record.parent);
  stack.push_back(
      {std::string{ir.module.path(record.member).view()}, ir.module.members[record.member].class_name, record.method});
  return stack;
}

WICK_LAZY_DECL std::string print_graph(const Ir& ir);

}  // namespace detail

/// One method of a module, for inputs of given types. It records the module's concrete type, but holds no weights.
///
/// Nodes, values and regions are handles, which stay valid through edits and mean the same in a copy. Using one that
/// was erased is an error. An edit that would leave the graph invalid throws an `Error` and changes nothing.
class Graph {
 public:
  using Values = std::vector<Value>;
  /// What `target<Path>` and `module_path<Path>` give. With libstdc++ 12, clang cannot evaluate a `std::string`.
  using Path = detail::PathText<>;

  /// One level of a module stack.
  struct Call {
    std::string path;
    std::string_view class_name;
    std::string_view method;
  };
  struct Location {
    std::string_view file{};
    int line = 0;  ///< 0 where it is unknown.
  };

  constexpr explicit Graph(detail::Ir ir) : ir_{std::move(ir)} {}

  /// The name of the method.
  constexpr std::string_view name() const { return ir_.frames[0].method; }
  /// `encode(Tensor x, int k=3) -> Tensor`
  constexpr std::string_view schema() const { return ir_.text(ir_.method.schema); }
  constexpr const ConcreteType& module_type() const { return ir_.module; }

  constexpr int output_count() const { return ir_.nodes[ir_.regions[Region::root].last].operands.count; }
  /// A dynamic dimension is at its upper bound.
  constexpr Shape output_shape(int index) const { return detail::output_type(ir_, index).shape; }
  constexpr DType output_dtype(int index) const { return detail::output_type(ir_, index).dtype; }

  /// Every node in the order in which it runs, each followed by those in its regions. A leaf's body is left out.
  constexpr std::vector<Node> nodes() const { return detail::nodes_of<detail::Depth::to_leaves>(ir_); }

  /// How many nodes apply the operator, or are of the kind, that has this name: "linear", "cond".
  constexpr int count(std::string_view name) const {
    int found = 0;
    detail::walk<detail::Depth::to_leaves>(ir_, Region::root, [&](Node node) {
      found += name == detail::name_of(ir_.nodes[node].kind) || name == ir_.operation(node);
    });
    return found;
  }

  /// Equal graphs compute the same in the same order. Names, source lines and module stacks do not count.
  friend constexpr bool operator==(const Graph& a, const Graph& b) { return detail::Comparison{a.ir_, b.ir_}.equal(); }

  // Regions.

  /// The region's own nodes, from its placeholders to its output.
  WICK_LAZY constexpr std::vector<Node> nodes(Region region) const {
    std::vector<Node> own;
    for (Node node = record_of(ir_, region).first; node != Node::none; node = ir_.nodes[node].next) own.push_back(node);
    return own;
  }
  WICK_LAZY constexpr Values inputs(Region region = Region::root) const { return inputs_of(ir_, checked(region)); }
  WICK_LAZY constexpr Values outputs(Region region = Region::root) const { return outputs_of(ir_, checked(region)); }
  /// The last node. Insert before it to append, and set its operands to change the results.
  WICK_LAZY constexpr Node output(Region region = Region::root) const { return record_of(ir_, region).last; }

  // Nodes.

  /// False once the node is erased.
  WICK_LAZY constexpr bool contains(Node node) const { return detail::contains(ir_, node); }
  WICK_LAZY constexpr NodeKind kind(Node node) const { return record_of(ir_, node).kind; }
  /// The operator of a `call_function`, and otherwise the name of the node's kind.
  WICK_LAZY constexpr std::string_view operation(Node node) const { return ir_.operation(checked(node)); }
  /// The path of the member that the node reads, writes or calls. It is empty if there is none.
  template <class String = std::string>
  constexpr String target(Node node) const {
    return path<String>(record_of(ir_, node).has_member() ? ir_.nodes[node].target : 0);
  }
  /// An operator's tensors come first, then one size for each attribute that is known only when the program runs.
  WICK_LAZY constexpr Values operands(Node node) const { return operands_of(ir_, checked(node)); }
  WICK_LAZY constexpr Values results(Node node) const { return results_of(ir_, checked(node)); }
  WICK_LAZY constexpr std::vector<Region> regions(Node node) const {
    std::vector<Region> all;
    for (int index = 0; index < record_of(ir_, node).region_count; ++index) all.push_back(ir_.region(node, index));
    return all;
  }
  /// The operator's attributes, then the items of its list. A dynamic one holds its bound, and a real one its bits.
  WICK_LAZY constexpr std::vector<std::int64_t> attributes(Node node) const {
    const detail::Span<const std::int64_t> words = ir_.attributes_of(checked(node));
    return {words.begin(), words.end()};
  }
  /// An attribute by the name that the listing shows.
  WICK_LAZY constexpr double attribute(Node node, std::string_view name) const {
    return attribute_named(ir_, checked(node), name);
  }
  /// The elements of a `constant` node, valid while the graph or a copy of it lives.
  WICK_LAZY constexpr View constant(Node node) const {
    if (kind(node) != NodeKind::constant) detail::raise(operation(node), ": this node is not a constant");
    return {ir_.constants[ir_.nodes[node].target]->data(), dtype(ir_.result(node)), shape(ir_.result(node))};
  }
  /// True if the node, or one in its regions, writes a member, checks something or calls out of the graph.
  WICK_LAZY constexpr bool has_effects(Node node) const { return detail::has_effects(ir_, checked(node)); }

  /// The calls of modules that were under way when the node was recorded, from the root's on.
  WICK_LAZY constexpr std::vector<Call> module_stack(Node node) const {
    return detail::module_stack<Call>(ir_, record_of(ir_, node).frame);
  }
  /// The path of the last of them.
  template <class String = std::string>
  constexpr String module_path(Node node) const {
    return path<String>(ir_.frames[record_of(ir_, node).frame].member);
  }
  /// The line of the user's code that recorded the node, or that called the layer which did.
  WICK_LAZY constexpr Location location(Node node) const {
    const detail::Location where = ir_.users_line(record_of(ir_, node).origin.where, ir_.nodes[node].frame);
    return where.is_users() ? Location{where.file, where.line} : Location{};
  }
  /// What `wick::keyed` gave a placeholder.
  WICK_LAZY constexpr std::string_view key(Node node) const { return ir_.text(record_of(ir_, node).key); }

  // Values.

  /// The unique name of each value, as listings show it. Names depend only on the order of the nodes.
  WICK_LAZY_DECL std::map<Value, std::string> names() const;

  WICK_LAZY constexpr Node producer(Value value) const { return record_of(ir_, value).node; }
  /// Each node that has the value as an operand, once, in no particular order.
  WICK_LAZY constexpr std::vector<Node> users(Value value) const { return users_of(ir_, checked(value)); }
  WICK_LAZY constexpr bool is_used(Value value) const { return record_of(ir_, value).first_use >= 0; }
  WICK_LAZY constexpr DType dtype(Value value) const { return record_of(ir_, value).type.dtype; }
  /// A dynamic dimension is at its upper bound.
  WICK_LAZY constexpr Shape shape(Value value) const { return record_of(ir_, value).type.shape; }
  WICK_LAZY constexpr bool is_dynamic(Value value) const { return record_of(ir_, value).type.is_dynamic(); }
  /// True if `replacement` has the type of `old`, or differs only in having lower bounds.
  WICK_LAZY constexpr bool can_replace(Value old, Value replacement) const {
    return detail::can_replace(record_of(ir_, old).type, record_of(ir_, replacement).type);
  }

  // Edits. A new node takes its module stack and source line from the node that it goes before.

  /// Applies a primitive, and gives its first result. Attributes that are left out take their defaults.
  WICK_LAZY constexpr Value insert(Node before, std::string_view operation, const Values& operands,
                                   const std::vector<detail::AttributeArgument>& attributes = {});
  /// The same for wick's own passes, which name an operator without bringing all the others.
  WICK_LAZY constexpr Value insert(Node before, detail::Primitive op, const Values& operands,
                                   const std::vector<detail::AttributeArgument>& attributes = {});
  /// A constant with a copy of what a `View` shows, or of `{pointer, shape}`.
  WICK_LAZY constexpr Value insert_constant(Node before, const detail::Elements& elements);
  /// A node like `original`, with the same result types, on other operands.
  WICK_LAZY constexpr Node insert_copy(Node before, Node original, const Values& operands);
  /// Copies a region's nodes in front of the region's owner, and gives the values that stand for its outputs.
  WICK_LAZY constexpr Values inline_region(Region region, const Values& inputs);

  /// Replaces each `call_module` by its body, and says whether there was one.
  WICK_LAZY constexpr bool inline_leaves();

  WICK_LAZY constexpr void set_operand(Node node, int index, Value value);
  /// Makes the method give one tensor, a tuple of several, or nothing. What no longer counts stays as dead code.
  template <class Names = std::initializer_list<std::string_view>>
  constexpr void set_outputs(const Values& values, const Names& names = {});
  /// Makes every user of `old` take `replacement`, except the node that gives `replacement`.
  WICK_LAZY constexpr void replace_uses(Value old, Value replacement);
  /// Removes a node whose results have no users.
  WICK_LAZY constexpr void erase(Node node);

  /// Throws an `Error` that names the first node that breaks a rule of the graph. No edit above can make one.
  WICK_LAZY constexpr void check() const { check_region(ir_, Region::root); }

 private:
  friend constexpr const detail::Ir& detail::ir_of(const Graph& graph);
  friend constexpr detail::Ir& detail::ir_of(Graph& graph);

  template <class Handle>
  constexpr Handle checked(Handle handle) const {
    record_of(ir_, handle);
    return handle;
  }
  template <class String>
  constexpr String path(int member) const {
    return String{ir_.module.path(member).view()};
  }

  detail::Ir ir_;
};

constexpr const detail::Ir& detail::ir_of(const Graph& graph) { return graph.ir_; }
constexpr detail::Ir& detail::ir_of(Graph& graph) { return graph.ir_; }

/// The nodes as a table, with their kinds, names, targets, operands, types and modules.
WICK_LAZY_DECL std::string to_table(const Graph& graph);

/// Prints one node a line, with its module path and source line.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Graph& graph) {
  return stream << detail::print_graph(detail::ir_of(graph));
}

}  // namespace wick

#include <wick/graph/edit.hpp>
