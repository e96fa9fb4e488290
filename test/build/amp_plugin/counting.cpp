// Replaces C's functions rather than operator new, so as to see the loader's allocations too, as for a thread_local.
#include <cerrno>
#include <cstdlib>

#include <dlfcn.h>
#include <pthread.h>

#include "counting.hpp"

namespace amp::test {
namespace {

thread_local Counts* current = nullptr;

void count(long Counts::* what) {
  if (current) ++(current->*what);
}

template <class Lock>
int count_lock(const char* name, Lock* lock) {
  count(&Counts::locks);
  return reinterpret_cast<int (*)(Lock*)>(dlsym(RTLD_NEXT, name))(lock);
}

}  // namespace

void count_into(Counts* counts) { current = counts; }

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);

void* malloc(std::size_t size) noexcept {
  count(&Counts::allocations);
  return __libc_malloc(size);
}
void* calloc(std::size_t items, std::size_t size) noexcept {
  count(&Counts::allocations);
  return __libc_calloc(items, size);
}
void* realloc(void* memory, std::size_t size) noexcept {
  count(&Counts::allocations);
  return __libc_realloc(memory, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  count(&Counts::allocations);
  return __libc_memalign(alignment, size);
}
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = aligned_alloc(alignment, size);
  return *memory ? 0 : ENOMEM;
}
void free(void* memory) noexcept {
  if (memory) count(&Counts::frees);
  __libc_free(memory);
}

int pthread_mutex_lock(pthread_mutex_t* lock) noexcept { return count_lock(__func__, lock); }
int pthread_mutex_trylock(pthread_mutex_t* lock) noexcept { return count_lock(__func__, lock); }
int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept { return count_lock(__func__, lock); }
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept { return count_lock(__func__, lock); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace amp::test
