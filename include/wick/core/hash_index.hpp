// Finding numbered items by a hash in constant time, in constant evaluation too.
#pragma once

#include <cstdint>
#include <utility>

#include <wick/core/pool.hpp>

namespace wick::detail {

constexpr std::uint64_t extend_hash(std::uint64_t hash, std::int64_t word) {
  return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 + static_cast<std::uint64_t>(word);
}

class HashIndex {
 public:
  constexpr void insert(std::uint64_t hash, int item) {
    if (entries_.size() == buckets_.size()) {
      buckets_ = Pool<int>{2 * entries_.size() + 61, -1};
      for (int index = 0; index < entries_.size(); ++index) chain(index);
    }
    chain(entries_.push({hash, item}));
  }

  /// The last item inserted under `hash` that `accepts`, or -1.
  template <class Predicate>
  constexpr int find(std::uint64_t hash, Predicate accepts) const {
    for (int index = buckets_.empty() ? -1 : buckets_[bucket(hash)]; index >= 0; index = entries_[index].next)
      if (entries_[index].hash == hash && accepts(entries_[index].item)) return entries_[index].item;
    return -1;
  }
  /// The same where the hash is the whole key.
  constexpr int find(std::uint64_t key) const {
    return find(key, [](int /*item*/) { return true; });
  }

 private:
  struct Entry {
    std::uint64_t hash = 0;
    int item = 0;
    int next = -1;
  };

  constexpr int bucket(std::uint64_t hash) const {
    return static_cast<int>((hash * 0x9e3779b97f4a7c15 >> 32) % static_cast<std::uint64_t>(buckets_.size()));
  }

  constexpr void chain(int index) {
    entries_[index].next = std::exchange(buckets_[bucket(entries_[index].hash)], index);
  }

  Pool<Entry> entries_;
  Pool<int> buckets_;
};

}  // namespace wick::detail
