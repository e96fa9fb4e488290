// Tracing in the compiler.
//
// Nothing that constant evaluation allocates can outlive it, and an array's size must be known before it is filled.
// So the trace is evaluated once, into arrays that are large enough for any graph, and then copied to the exact size.
#pragma once

#include <wick/graph/graph.hpp>
#include <wick/trace/record.hpp>

namespace wick {
namespace detail {

template <class T, class Index, int Capacity>
struct FixedTable {
  T items[Capacity > 0 ? Capacity : 1]{};
  int count = 0;

  constexpr const T& operator[](Index index) const { return items[static_cast<int>(index)]; }

  /// False if they do not fit.
  constexpr bool append(const T* from, int added) {
    if (added > Capacity - count) return false;
    for (int i = 0; i < added; ++i) items[count++] = from[i];
    return true;
  }
};

/// A `FixedTable` of any capacity.
template <class T, class Index, int Number>
struct TableView {
  const T* items = nullptr;
  int count = 0;
};

/// A graph without its module's type, which can hold function pointers. Its constants are two more tables.
template <template <class, class, int> class Table>
struct FlatIr : IrTables<Table> {
  Table<int, int, ir_table_count> constant_lengths;
  Table<unsigned char, int, ir_table_count + 1> constant_bytes;
};

template <class To, class From, class Copy>
constexpr void copy_flat(To& to, const From& from, Copy copy_table) {
  zip_tables(to, from, copy_table);
  copy_table(to.constant_lengths, from.constant_lengths);
  copy_table(to.constant_bytes, from.constant_bytes);
  to.method = from.method;
}

template <class Flat>
constexpr Graph graph_of(const Flat& flat, const ConcreteType& module) {
  Ir ir;
  zip_tables(ir, flat, [](auto& to, const auto& table) { to.append(table.items, table.count); });
  ir.method = flat.method;
  for (int index = 0, next = 0; index < flat.constant_lengths.count; ++index) {
    const int length = flat.constant_lengths.items[index];
    unsigned char* const bytes = ir.constants[ir.constants.push(allocate({DType::u8, {length}}))]->data();
    for (int byte = 0; byte < length; ++byte) bytes[byte] = flat.constant_bytes.items[next++];
  }
  ir.module = module;
  return Graph{std::move(ir)};
}

/// `graph_of`, compiled once for graphs of every size.
WICK_DECL Graph graph_at_run_time(const FlatIr<TableView>& flat, const ConcreteType& module);

/// The size of each table of a `FlatIr`.
struct TableSizes {
  int counts[ir_table_count + 2];
};

template <TableSizes Sizes>
struct FixedSizes {
  template <class T, class Index, int Number>
  using Table = FixedTable<T, Index, Sizes.counts[Number]>;
};

template <TableSizes Sizes>
using FixedIr = FlatIr<FixedSizes<Sizes>::template Table>;

struct Draft {
  static constexpr TableSizes capacity{
      {8192, 8192, 32768, 32768, 1024, 8192, 8192, 256, 1024, 1024, 1024, 1024, 64, 512, 1024, 65536}};

  FixedIr<capacity> ir;
  FixedTable<char, int, 4096> error;
  TableSizes sizes{};

  constexpr explicit Draft(const Recording& recording) {
    std::string_view message = recording.error.view().substr(0, 4096);
    int table = 0;
    bool fits = true;
    if (message.empty()) {
      zip_tables(ir, recording.ir, [&](auto& to, const auto& from) {
        fits &= to.append(from.begin(), sizes.counts[table++] = from.size());
      });
      ir.method = recording.ir.method;
      for (const Ref<Storage>& storage : recording.ir.constants) {
        const auto length = static_cast<int>(storage->size());
        fits &= ir.constant_lengths.append(&length, 1) && ir.constant_bytes.append(storage->data(), length);
      }
      sizes.counts[ir_table_count] = ir.constant_lengths.count;
      sizes.counts[ir_table_count + 1] = ir.constant_bytes.count;
    }
    if (!fits) message = "static_trace holds at most 8192 nodes and 64 KB of constants; use wick::trace";
    error.append(message.data(), static_cast<int>(message.size()));
  }
};

/// A link that outlives the trace however often it is released, so that `flag ? f(x) : g(x)` works on g++ 12.
struct PinnedLink {
  Link* link = new Link;

  constexpr PinnedLink() { link->pin(); }
  PinnedLink(const PinnedLink&) = delete;
  PinnedLink& operator=(const PinnedLink&) = delete;
  constexpr ~PinnedLink() { delete link; }
};

// The two sources of a static graph.
template <class M, auto... Specs>
struct Tracing {
  using Module = M;

  static constexpr Recording run() {
    const PinnedLink pinned;
    M module{};
    const auto request = request_for(Specs...);
    return record<decltype(choose_method<M>(request))>(module, request.specs, nullptr, pinned.link);
  }
};

template <class Original, auto Edit>
struct Editing {
  using Module = typename Original::Module;

  static constexpr Recording run() {
    Graph graph = Original{};
    Edit(graph);
    return {std::move(ir_of(graph)), {}};
  }
};

template <auto Original, auto Edit>
using EditingOf = Editing<std::remove_const_t<decltype(Original)>, Edit>;

/// A function, since clang 16 cannot evaluate a template argument that has temporaries to destroy.
template <class Source>
constexpr bool succeeds() {
  return Draft{Source::run()}.error.count == 0;
}

template <class Source>
inline constexpr Draft draft{Source::run()};

template <class Source>
WICK_HIDDEN inline constexpr auto exact_tables = [] {
  FixedIr<draft<Source>.sizes> ir;
  copy_flat(ir, draft<Source>.ir, [](auto& to, const auto& table) {
    for (; to.count < table.count; ++to.count) to.items[to.count] = table.items[to.count];
  });
  return ir;
}();

/// A graph that the compiler has made. It converts to a `Graph`. It only names its tables, so that it can be a template
/// argument wherever it was declared.
template <class Source>
class StaticGraph {
  static constexpr const auto& tables = exact_tables<Source>;

 public:
  using Module = typename Source::Module;

  constexpr std::string_view name() const { return tables.frames[0].method; }
  constexpr std::string_view schema() const {
    return {tables.characters.items + tables.method.schema.first, static_cast<std::size_t>(tables.method.schema.count)};
  }
  constexpr int output_count() const { return tables.nodes[tables.regions[Region::root].last].operands.count; }
  constexpr Shape output_shape(int index) const { return output_type(tables, index).shape; }
  constexpr DType output_dtype(int index) const { return output_type(tables, index).dtype; }
  constexpr int count(std::string_view what) const { return Graph(*this).count(what); }

  constexpr operator Graph() const {
    const Tree tree = tree_of(Module{});
    // The builtin, so that the compiler drops this branch before it emits any function for it.
    if (__builtin_is_constant_evaluated()) return graph_of(tables, tree.type);
    FlatIr<TableView> view;
    copy_flat(view, tables, [](auto& to, const auto& table) { to = {table.items, table.count}; });
    return graph_at_run_time(view, tree.type);
  }

  friend constexpr bool operator==(const StaticGraph& a, const Graph& b) { return Graph(a) == b; }
  template <class Other>
  friend constexpr bool operator==(const StaticGraph& a, const StaticGraph<Other>& b) {
    return Graph(a) == Graph(b);
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const StaticGraph& graph) {
    return stream << Graph(graph);
  }
};

// Compilers print the text of a template argument in different places: g++ for an incomplete type, and clang in the
// notes on a constraint.
template <Literal Message>
struct tracing_failed;  // NOLINT(readability-identifier-naming)
template <Literal Message>
  requires(Message.view().empty())
void tracing_failed_with();

/// The length is a template argument, which keeps the errors few when `draft` is no constant.
template <class Source, int ErrorLength>
constexpr auto freeze() {
  if constexpr (ErrorLength == 0) {
    return StaticGraph<Source>{};
  } else {
    constexpr Literal<ErrorLength + 1> message{std::string_view{draft<Source>.error.items, ErrorLength}};
#ifdef __clang__
    return tracing_failed_with<message>();  // It has no type, so nothing that uses the graph is reported as well.
#else
    static_assert(sizeof(tracing_failed<message>) == 0);
    return StaticGraph<Source>{};
#endif
  }
}

}  // namespace detail

/// The graph of a default-constructed `M`, traced by the compiler; the arguments are those of `wick::trace`. A mistake
/// in the module is a compile error with the text that `trace` would throw.
template <class M, auto... Specs>
inline constexpr auto static_trace =
    detail::freeze<detail::Tracing<M, Specs...>, detail::draft<detail::Tracing<M, Specs...>>.error.count>();

/// Whether `static_trace<M, Specs...>` compiles. Only a mistake in the declaration of `M` itself, such as a member that
/// its WICK_MODULE leaves out, is a compile error here.
template <class M, auto... Specs>
concept Traceable = requires { M{}; } && detail::has_method_for<M>(detail::request_for(Specs...)) &&
                    std::bool_constant<detail::succeeds<detail::Tracing<M, Specs...>>()>::value;

/// A static graph after `Edit(graph)`, which the compiler runs on a `Graph&`. An edit that is refused is a compile
/// error.
template <auto Original, auto Edit>
inline constexpr auto static_transform =
    detail::freeze<detail::EditingOf<Original, Edit>, detail::draft<detail::EditingOf<Original, Edit>>.error.count>();

}  // namespace wick
