// A 64-bit hash of what nodes compute, for where keeping and comparing whole graphs would cost too much.
#pragma once

#include <cstring>

#include <wick/core/hash_index.hpp>
#include <wick/graph/ir.hpp>

namespace wick::detail {

/// It holds addresses, so it means nothing in another process. Source lines and module stacks do not count.
class Fingerprint {
 public:
  /// A constant of more than `most_bytes` counts by its address, and must then live as long as the hash is used.
  explicit Fingerprint(std::size_t most_bytes = ~std::size_t{0}) : most_bytes_{most_bytes} {}

  std::uint64_t value() const { return hash_; }

  void add(i64 word) { hash_ = extend_hash(hash_, word); }
  void add(std::string_view bytes) {
    add(std::ssize(bytes));
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(i64)) {
      i64 word = 0;
      std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
      add(word);
    }
  }

  /// Values are numbered as their nodes are added, so handles do not count either.
  void add(const Ir& ir, Node node) {
    const NodeRecord& record = ir.nodes[node];
    for (const int word : {static_cast<int>(record.kind), static_cast<int>(Op{record.op}), int{record.dynamic},
                           record.operands.count, record.attributes.count, record.result_count, record.region_count})
      add(word);
    add_address(record.op == custom_op ? &*record.op : nullptr);
    add(ir.text(record.name));
    if (record.kind == NodeKind::constant) add(*ir.constants[record.target]);
    else add(record.target);
    for (const i64 word : ir.attributes_of(node)) add(word);
    numbers_.resize(ir.values.size());
    for (int index = 0; index < record.operands.count; ++index) add(numbers_[ir.operand(node, index)]);
    for (int index = 0; index < record.result_count; ++index) {
      numbers_[ir.result(node, index)] = ++value_count_;
      add(ir.type(ir.result(node, index)));
    }
  }

  /// Adds a whole graph, with what its callers see of it.
  void add(const Ir& ir) {
    add(ir.text(ir.method.schema));
    for (const InputRecord& input : ir.inputs) add(input.has_default ? input.fallback : 0);
    for (const Pool<int>* layout : {&ir.input_layout, &ir.output_layout}) {
      add(layout->size());
      for (const int length : *layout) add(length);
    }
    walk(ir, Region::root, [&](Node node) { add(ir, node); });
  }

 private:
  void add_address(const void* address) { add(static_cast<i64>(reinterpret_cast<std::uintptr_t>(address))); }

  void add(const Storage& storage) {
    if (storage.size() > most_bytes_) add_address(&storage);
    else add(std::string_view{reinterpret_cast<const char*>(storage.data()), storage.size()});
  }

  void add(const Type& type) {
    add(static_cast<i64>(type.dtype) << 8 | type.shape.rank);
    add(static_cast<i64>(type.labels));
    for (const i64 size : type.shape) add(size);
  }

  std::size_t most_bytes_;
  std::uint64_t hash_ = 1;
  Pool<int, Value> numbers_;
  int value_count_ = 0;
};

}  // namespace wick::detail
