// Finding things by address in constant time, which keeps tracing linear. Constant evaluation can only compare
// addresses, so there the caller scans.
#pragma once

#include <cstdint>

#include <wick/core/hash_index.hpp>

namespace wick::detail {

class AddressIndex {
 public:
  void insert(const void* address, int item) { index_.insert(reinterpret_cast<std::uintptr_t>(address), item); }

  /// An item inserted under `address` that `accepts`, or -1.
  template <class Predicate>
  int find(const void* address, Predicate accepts) const {
    return index_.find(reinterpret_cast<std::uintptr_t>(address), accepts);
  }

 private:
  HashIndex index_;
};

}  // namespace wick::detail
