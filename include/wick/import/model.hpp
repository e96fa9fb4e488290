// What a reader makes of a file: the model's members, its ports, and its code as steps that each apply a row of a
// table.
#pragma once

#include <map>

#include <wick/import/imported.hpp>
#include <wick/import/numbers.hpp>
#include <wick/io/source.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

inline constexpr std::size_t max_steps = 1 << 21;
inline constexpr int max_nesting = 64;  ///< Of graphs, modules, lists and expressions.

inline constexpr std::size_t max_items = 1 << 20;

/// A list cannot hold itself, since it would never be freed, and freeing a deep one would overflow the stack.
inline void require_storable(const Datum& item, const Items* list, std::size_t& budget, int depth = 0) {
  if (!item.is_list()) return;
  if (&item.container() == list || depth > max_nesting || item.items().size() >= budget)
    refuse("a list would hold itself, or lists that are too many or nested too deeply");
  budget -= item.items().size() + 1;
  for (const Datum& inner : item.items()) require_storable(inner, list, budget, depth + 1);
}

inline const Datum& storable(const Datum& item, const Items* list = nullptr) {
  std::size_t budget = max_items;
  require_storable(item, list, budget);
  return item;
}

class Run;
struct Call;

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

/// The parts of `text` between separators.
inline std::vector<std::string_view> pieces_of(std::string_view text, char separator = ' ') {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; !text.empty() && start <= text.size(); start += pieces.back().size() + 1)
    pieces.push_back(text.substr(start, text.find(separator, start) - start));
  return pieces;
}

/// Whether `name` is one of `names`, which spaces separate.
inline bool is_among(std::string_view name, std::string_view names) {
  return ranges::count(pieces_of(names), name) != 0;
}

/// The type that a format knows by `code`. `codes` are in the order of `DType`.
inline std::optional<DType> dtype_with(i64 code, const i64 (&codes)[dtype_count]) {
  const i64* const found = ranges::find(codes, code);
  return found == std::end(codes) ? std::nullopt : std::optional{static_cast<DType>(found - codes)};
}

/// How one of a format's operators is made of wick's functions.
struct Row {
  enum class Kind : std::uint8_t {
    plain,
    // Of ATen, where a result may share elements with the first argument.
    view,
    reshape,   ///< A view that keeps the order of the elements.
    may_copy,  ///< The same if the strides allow it, and otherwise a copy.
    strided,   ///< A new tensor that need not be contiguous.
    effect,    ///< It has no result.
    // Of ONNX.
    movement,  ///< It only moves elements, so it can move the words of a `SizeTensor`.
    control,   ///< It reads more than its inputs, so it is never run while tracing.
    random,
  };

  const char* names;       ///< Each spelling of the operator, separated by spaces.
  const char* parameters;  ///< Likewise: ATen's arguments in order, or ONNX's attributes. Any other is refused.
  Datum (*apply)(const Call&);
  Kind kind = Kind::plain;
};

/// A row whose result is one expression of the call `a`.
#define WICK_ROW_OF(kind, names, parameters, ...)                                                           \
  Row {                                                                                                     \
    names, parameters, []([[maybe_unused]] const Call& a) -> Datum { return __VA_ARGS__; }, Row::Kind::kind \
  }
#define WICK_ROW(...) WICK_ROW_OF(plain, __VA_ARGS__)

using Table = std::map<std::string_view, const Row*>;

inline Table table_of(std::initializer_list<Span<const Row>> families) {
  Table table;
  for (const Span<const Row>& family : families)
    for (const Row& row : family)
      for (const std::string_view name : pieces_of(row.names)) table[name] = &row;
  return table;
}

struct Step {
  const Row* row = nullptr;
  Datum (*apply)(const Call&) = nullptr;  ///< What the format does around the row's own function.
  std::string name{};
  Data inputs{};  ///< Constants, registers, and lists of them.
  ByName<Datum> attributes{};
  Data results{};  ///< Registers, or `None` for one that is dropped. A list of them takes a list apart.
  bool has_many_results = false;
  int version = 0;  ///< Of the set of operators.
  int frame = 0;
  std::vector<std::size_t> last_uses{};  ///< The registers that can be freed afterwards.
};

/// A graph. It may read the registers of those around it.
struct Block {
  std::vector<Register> inputs;
  std::vector<Step> steps;
  Data outputs;
};

/// A step with the values of its inputs.
struct Call {
  Run& run;
  const Step& step;
  Data inputs;

  /// An input, or `None` if it is left out.
  const Datum& operator[](std::size_t index) const { return index < inputs.size() ? inputs[index] : none(); }
  const Tensor& operator()(std::size_t index) const { return (*this)[index].tensor(); }

  /// Whether anything reads that result.
  bool wants(std::size_t result) const {
    return step.results.empty() || (result < step.results.size() && step.results[result]);
  }

  const Datum& attribute(std::string_view name) const {
    const auto found = step.attributes.find(name);
    return found == step.attributes.end() ? none() : found->second;
  }

  static const Datum& none() {
    static const Datum nothing;
    return nothing;
  }
};

struct PortSize {
  i64 fixed = -1;      ///< Negative for a dynamic size.
  std::string name{};  ///< Of a dynamic size.
};

struct Port {
  std::string name;
  std::optional<DType> dtype{};
  std::optional<std::vector<PortSize>> sizes{};
  bool is_optional = false;
};

struct Method {
  std::string name = "forward";
  std::vector<Port> inputs{};
  std::vector<std::string> outputs{};  ///< Those that have names.
  std::function<Data(Run&, const Data&)> body{};
};

/// A module of the exported model. The first is the model itself.
struct ScopeRecord {
  int parent = -1;
  std::string name{};
  std::string class_name{};
  int depth = 0;
};

struct SlotRecord {
  int scope = 0;
  std::string name;
  MemberKind kind = MemberKind::buffer;
  Tensor value;  ///< Until the module is made.
  bool is_frozen = false;
  Register place{};  ///< Where a run finds it.
};

/// One call of a module. The first is that of the model itself.
struct CallRecord {
  int parent = -1;
  int scope = 0;
};

struct Model {
  const char* format = "";
  std::vector<ScopeRecord> scopes{{}};
  std::vector<SlotRecord> slots;
  std::vector<CallRecord> frames{{}};
  std::vector<Method> methods;
  ByName<int> operators;  ///< How often the file uses each.
  int register_count = 0;
  bool is_random = false;
  std::uint64_t fingerprint = 0;
  ByName<i64> bounds;  ///< By the name of a size.
  std::optional<i64> default_bound;

  std::string path_of(int scope) const {
    if (scope <= 0) return "";
    const ScopeRecord& record = scopes[static_cast<std::size_t>(scope)];
    return record.parent == 0 ? record.name : concat(path_of(record.parent), '.', record.name);
  }

  const Method& method(std::string_view name) const {
    std::string known;
    for (const Method& each : methods) {
      if (each.name == name) return each;
      known += concat(known.empty() ? "" : ", ", each.name);
    }
    raise("there is no method '", name, "': the model has ", known);
  }
};

}  // namespace wick::detail::importer
WICK_END_COMPACT
