// Finding things by address in constant time, which keeps tracing linear. Constant evaluation can only compare
// addresses, so there the caller scans.
#pragma once

#include <cstdint>

#include <wick/core/pool.hpp>

namespace wick::detail {

class AddressIndex {
 public:
  void insert(const void* address, int item) {
    if (entries_.size() == buckets_.size()) {
      buckets_ = Pool<int>{2 * entries_.size() + 61, -1};
      for (int index = 0; index < entries_.size(); ++index) chain(index);
    }
    chain(entries_.push({address, item}));
  }

  /// An item inserted under `address` that `accepts`, or -1.
  template <class Predicate>
  int find(const void* address, Predicate accepts) const {
    for (int index = buckets_.empty() ? -1 : buckets_[bucket(address)]; index >= 0; index = entries_[index].next)
      if (entries_[index].address == address && accepts(entries_[index].item)) return entries_[index].item;
    return -1;
  }

 private:
  struct Entry {
    const void* address = nullptr;
    int item = 0;
    int next = -1;
  };

  int bucket(const void* address) const {
    const std::uint64_t hash = std::uint64_t{reinterpret_cast<std::uintptr_t>(address)} * 0x9e3779b97f4a7c15;
    return static_cast<int>((hash >> 32) % static_cast<std::uint64_t>(buckets_.size()));
  }

  void chain(int index) { entries_[index].next = std::exchange(buckets_[bucket(entries_[index].address)], index); }

  Pool<Entry> entries_;
  Pool<int> buckets_;
};

}  // namespace wick::detail
