// Operators new and delete on top of malloc, which sanitizers still watch.
#include <algorithm>
#include <cstdlib>
#include <new>

#ifdef _WIN32
#include <malloc.h>
#endif

#include "allocations.hpp"

namespace {

thread_local std::size_t made = 0;
thread_local std::size_t freed = 0;
thread_local std::size_t refused = 0;

constexpr std::align_val_t usual{__STDCPP_DEFAULT_NEW_ALIGNMENT__};

void* allocate(std::size_t size, std::align_val_t alignment) noexcept {
  if (++made == refused) return nullptr;
  const auto aligned_to = static_cast<std::size_t>(std::max(alignment, usual));
#ifdef _WIN32
  return _aligned_malloc(std::max<std::size_t>(size, 1), aligned_to);
#else
  void* memory = nullptr;
  return posix_memalign(&memory, aligned_to, std::max<std::size_t>(size, 1)) == 0 ? memory : nullptr;
#endif
}

void release(void* memory) noexcept {
  if (memory != nullptr) ++freed;
#ifdef _WIN32
  _aligned_free(memory);
#else
  std::free(memory);
#endif
}

void* allocate_or_throw(std::size_t size, std::align_val_t alignment) {
  if (void* memory = allocate(size, alignment)) return memory;
  throw std::bad_alloc{};
}

}  // namespace

std::size_t wick::test::allocations_so_far() { return made; }
std::size_t wick::test::allocations_alive() { return made - freed; }
void wick::test::refuse_allocation(std::size_t number) { refused = number; }

#define WICK_REPLACE(create, destroy)                                                                       \
  void* operator create(std::size_t size) { return allocate_or_throw(size, usual); }                        \
  void* operator create(std::size_t size, std::align_val_t to) { return allocate_or_throw(size, to); }      \
  void* operator create(std::size_t size, const std::nothrow_t&) noexcept { return allocate(size, usual); } \
  void* operator create(std::size_t size, std::align_val_t to, const std::nothrow_t&) noexcept {            \
    return allocate(size, to);                                                                              \
  }                                                                                                         \
  void operator destroy(void* memory) noexcept { release(memory); }                                         \
  void operator destroy(void* memory, std::size_t) noexcept { release(memory); }                            \
  void operator destroy(void* memory, std::align_val_t) noexcept { release(memory); }                       \
  void operator destroy(void* memory, std::size_t, std::align_val_t) noexcept { release(memory); }          \
  void operator destroy(void* memory, const std::nothrow_t&) noexcept { release(memory); }                  \
  void operator destroy(void* memory, std::align_val_t, const std::nothrow_t&) noexcept { release(memory); }

WICK_REPLACE(new, delete)
WICK_REPLACE(new[], delete[])
