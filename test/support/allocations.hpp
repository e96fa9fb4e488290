// Counting and refusing one thread's allocations. allocations.cpp replaces every form of operator new and delete.
#pragma once

#include <cstddef>

namespace wick::test {

/// How often this thread has called any operator new.
std::size_t allocations_so_far();

/// This thread's allocations less its deallocations. Only its changes mean anything.
std::size_t allocations_alive();

/// Makes this thread's allocation with that number fail, counting as `allocations_so_far` does. Zero refuses none.
void refuse_allocation(std::size_t number);

/// How often `callable()` allocates on this thread.
template <class Callable>
std::size_t count_allocations(Callable&& callable) {
  const std::size_t before = allocations_so_far();
  static_cast<void>(callable());
  return allocations_so_far() - before;
}

}  // namespace wick::test
