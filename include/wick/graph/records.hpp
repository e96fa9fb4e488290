// A graph's handles, and the plain records and tables that they index.
//
// A graph is in single-assignment form. Each region is a list of nodes in the order in which they run: placeholders
// first, and one output last. A node may use any value defined earlier in its own region or in an enclosing one.
// Effects are ordered by their place in the list. Sizes and scalars are values without dimensions.
#pragma once

#include <wick/core/concrete_type.hpp>
#include <wick/core/node_kind.hpp>
#include <wick/ops/primitive.hpp>
#include <wick/ops/selection.hpp>

namespace wick {

// Handles into one graph. They stay valid through edits, and mean the same in its copies.
enum class Node : int { none = -1 };
enum class Value : int { none = -1 };
enum class Region : int { none = -1, root = 0 };

namespace detail {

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

/// What a scan is lowered to. Its node brings them, so that a program without a scan does not compile their kernels.
struct ScanOperators {
  Primitive full = Op::full;
  Primitive size = Op::size;
  Primitive lt = Op::lt;
  Primitive add = Op::add;
  Primitive select = Op::select;
  Primitive select_scatter = Op::select_scatter;

  constexpr Selection selection() const {
    Selection all;
    for (const Primitive op : {full, size, lt, add, select, select_scatter}) all.add(op);
    return all;
  }
};

WICK_HIDDEN inline constexpr ScanOperators scan_operators;

struct NodeRecord {
  NodeKind kind = NodeKind::output;
  Primitive op{};  ///< Of a `call_function`.
  /// Bit `i` says that attribute `i` is the next of the last operands. Its word is a bound.
  std::uint16_t dynamic = 0;
  int target = -1;  ///< The member that is read, written or called, or the index of a constant.
  Extent name{};    ///< In `characters`: an input's name, what a check is about, or a logged line's pattern.
  Extent key{};     ///< In `characters`: what the user attached to an input.
  Region first_region = Region::none;
  int region_count = 0;
  int frame = 0;
  Origin origin{};
  bool is_implied = false;  ///< A check that a loop records for itself, and that is therefore no line of source.
  const ScanOperators* lowered_to = nullptr;  ///< Of a scan.

  // Set by `Ir::create` and `Ir::link`.
  Extent operands{};    ///< In `uses`.
  Extent attributes{};  ///< In `attributes`.
  Value first_result = Value::none;
  int result_count = 0;
  Region region = Region::none;  ///< None once the node is erased.
  i64 order = 0;                 ///< Rises along the region.
  Node previous = Node::none;
  Node next = Node::none;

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
  /// The name of a `Function` that the method applied. The graph lacks its `backward`, so it cannot be differentiated.
  Extent own_gradient{};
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

}  // namespace detail
}  // namespace wick
