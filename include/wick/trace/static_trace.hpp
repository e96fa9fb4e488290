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

  constexpr int size() const { return count; }
  constexpr const T* begin() const { return items; }
  constexpr const T& operator[](Index index) const { return items[static_cast<int>(index)]; }

  /// False if they do not fit.
  constexpr bool append(const T* from, int added) {
    if (added > Capacity - count) return false;
    for (int i = 0; i < added; ++i) items[count++] = from[i];
    return true;
  }
};

/// The size of each table of `IrTables`, then of the constants' lengths, then of their bytes.
struct TableSizes {
  int counts[ir_table_count + 2];
};

template <TableSizes Sizes>
struct FixedSizes {
  template <class T, class Index, int Number>
  using Table = FixedTable<T, Index, Sizes.counts[Number]>;
};

template <TableSizes Sizes>
struct FixedIr : IrTables<FixedSizes<Sizes>::template Table> {
  FixedTable<int, int, Sizes.counts[ir_table_count]> constant_lengths;
  FixedTable<unsigned char, int, Sizes.counts[ir_table_count + 1]> constant_bytes;
};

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
      sizes.counts[ir_table_count] = ir.constant_lengths.size();
      sizes.counts[ir_table_count + 1] = ir.constant_bytes.size();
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

template <class M, auto... Specs>
inline constexpr Draft draft{[] {
  const PinnedLink pinned;
  M module{};
  return record(module, request_for(Specs...), *pinned.link);
}()};

/// A graph that was traced by the compiler. It converts to a `Graph`.
template <class M, TableSizes Sizes>
class StaticGraph {
 public:
  constexpr StaticGraph() = default;
  constexpr explicit StaticGraph(const Draft& from) {
    zip_tables(ir_, from.ir, [](auto& to, const auto& table) { to.append(table.begin(), table.size()); });
    ir_.method = from.ir.method;
    ir_.constant_lengths.append(from.ir.constant_lengths.begin(), from.ir.constant_lengths.size());
    ir_.constant_bytes.append(from.ir.constant_bytes.begin(), from.ir.constant_bytes.size());
  }

  constexpr std::string_view name() const { return ir_.frames[0].method; }
  constexpr std::string_view schema() const {
    return {ir_.characters.begin() + ir_.method.schema.first, static_cast<std::size_t>(ir_.method.schema.count)};
  }
  constexpr int output_count() const { return ir_.nodes[ir_.regions[Region::root].last].operands.count; }
  constexpr Shape output_shape(int index) const { return output_type(ir_, index).shape; }
  constexpr DType output_dtype(int index) const { return output_type(ir_, index).dtype; }
  constexpr int count(std::string_view what) const { return Graph(*this).count(what); }

  WICK_SMALL constexpr operator Graph() const {
    Ir ir;
    zip_tables(ir, ir_, [](auto& to, const auto& table) { to.append(table.begin(), table.size()); });
    ir.method = ir_.method;
    for (int index = 0, first = 0; index < ir_.constant_lengths.size(); first += ir_.constant_lengths[index++]) {
      const Ref<Storage> storage = allocate({DType::u8, {ir_.constant_lengths[index]}});
      std::copy_n(ir_.constant_bytes.begin() + first, storage->size(), storage->data());
      ir.constants.push(storage);
    }
    // The type is not stored, since it can hold function pointers. It is that of a default-constructed module.
    ir.module = tree_of(M{}).type;
    return Graph{std::move(ir)};
  }

  friend constexpr bool operator==(const StaticGraph& a, const Graph& b) { return Graph(a) == b; }
  template <class Other, TableSizes OtherSizes>
  friend constexpr bool operator==(const StaticGraph& a, const StaticGraph<Other, OtherSizes>& b) {
    return Graph(a) == Graph(b);
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const StaticGraph& graph) {
    return stream << Graph(graph);
  }

 private:
  FixedIr<Sizes> ir_;
};

// Compilers print the text of a template argument in different places: g++ for an incomplete type, and clang in the
// notes on a constraint.
template <Literal Message>
struct tracing_failed;  // NOLINT(readability-identifier-naming)
template <Literal Message>
  requires(Message.view().empty())
void tracing_failed_with();

/// The length is a template argument, which keeps the errors few when `draft` is no constant.
template <int ErrorLength, class M, auto... Specs>
constexpr auto freeze() {
  if constexpr (ErrorLength == 0) {
    constexpr TableSizes sizes = draft<M, Specs...>.sizes;
    return StaticGraph<M, sizes>{draft<M, Specs...>};
  } else {
    constexpr Literal<ErrorLength + 1> message{std::string_view{draft<M, Specs...>.error.items, ErrorLength}};
#ifdef __clang__
    return tracing_failed_with<message>();  // It has no type, so nothing that uses the graph is reported as well.
#else
    static_assert(sizeof(tracing_failed<message>) == 0);
    return StaticGraph<M, TableSizes{}>{};
#endif
  }
}

}  // namespace detail

/// The graph of a default-constructed `M`, traced by the compiler; the arguments are those of `wick::trace`. A mistake
/// in the module is a compile error with the text that `trace` would throw.
template <class M, auto... Specs>
inline constexpr auto static_trace = detail::freeze<detail::draft<M, Specs...>.error.count, M, Specs...>();

}  // namespace wick
