/* The real-time calls neither allocate nor lock, on a new thread and in a library that was opened late, which is when
 * thread-local storage would be allocated. It replaces glibc's allocator. The arguments are the library and
 * modules-1.wick. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>

#include "check.h"

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static __thread volatile unsigned allocations, locks;
static int (*real_lock)(pthread_mutex_t*);

void* malloc(size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* memory, size_t size) { return ++allocations, __libc_realloc(memory, size); }
void* aligned_alloc(size_t alignment, size_t size) { return ++allocations, __libc_memalign(alignment, size); }
int posix_memalign(void** memory, size_t alignment, size_t size) {
  return (*memory = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}
int pthread_mutex_lock(pthread_mutex_t* mutex) { return ++locks, real_lock(mutex); }

static struct {
  __typeof__(wick_load)* load;
  __typeof__(wick_find_method)* find_method;
  __typeof__(wick_find_slot)* find_slot;
  __typeof__(wick_create)* create;
  __typeof__(wick_set)* set;
  __typeof__(wick_invoke)* invoke;
  __typeof__(wick_read_output)* read_output;
  __typeof__(wick_read_slot)* read_slot;
  __typeof__(wick_reset)* reset;
} wick;
#define FIND(name) CHECK(*(void**)& wick.name = dlsym(library, "wick_" #name))

static uint32_t accumulate, halve, peak;

static void* run(void* instance) {
  const float finite[3] = {1, 2, 3}, infinite[3] = {INFINITY, 0, 0};
  const WickTensor good = {finite, WICK_F32, 1, {3}}, endless = {infinite, WICK_F32, 1, {3}};
  const WickTensor narrow = {finite, WICK_F32, 1, {2}}, nonsense = {finite, 99, 1, {3}};
  const unsigned before = allocations + locks;
  WickTensor value;
  CHECK(wick.set(instance, peak, &good, &error) == WICK_OK);
  CHECK(wick.invoke(instance, accumulate, &good, 1, &error) == WICK_OK);
  CHECK(wick.read_output(instance, 0, &value, &error) == WICK_OK);
  CHECK(wick.read_slot(instance, peak, &value, &error) == WICK_OK);
  CHECK(wick.reset(instance, &error) == WICK_OK);

  CHECK(wick.set(instance, peak, &narrow, &error) == WICK_BAD_TENSOR);
  CHECK(wick.invoke(instance, accumulate, &narrow, 1, &error) == WICK_BAD_TENSOR);
  CHECK(wick.invoke(instance, accumulate, &nonsense, 1, &error) == WICK_BAD_TENSOR);
  CHECK(wick.invoke(instance, halve, &endless, 1, &error) == WICK_RUN_FAILED);
  CHECK(wick.read_output(instance, 0, &value, &error) == WICK_BAD_ARGUMENT);
  CHECK(wick.read_slot(instance, UINT32_MAX, &value, &error) == WICK_BAD_ARGUMENT);
  CHECK(wick.reset(NULL, &error) == WICK_BAD_ARGUMENT);
  CHECK(allocations + locks == before);
  return NULL;
}

int main(int argc, char** argv) {
  const WickOptions options = {1000, 1, 0};
  WickProgram* program = NULL;
  WickInstance* instance = NULL;
  pthread_t thread;
  CHECK(argc == 3);
  CHECK(*(void**)& real_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  void* const library = dlopen(argv[1], RTLD_LAZY);
  CHECK(library);
  FIND(load), FIND(find_method), FIND(find_slot), FIND(create);
  FIND(set), FIND(invoke), FIND(read_output), FIND(read_slot), FIND(reset);

  CHECK(wick.load(argv[2], &program, &error) == WICK_OK);
  CHECK(wick.find_method(program, "accumulate", &accumulate, &error) == WICK_OK);
  CHECK(wick.find_method(program, "halve", &halve, &error) == WICK_OK);
  CHECK(wick.find_slot(program, "peak", &peak, &error) == WICK_OK);
  const unsigned before = allocations;
  CHECK(wick.create(program, &options, &instance, &error) == WICK_OK);
  CHECK(allocations > before); /* So the count does see the library's. */
  CHECK(pthread_create(&thread, NULL, run, instance) == 0 && pthread_join(thread, NULL) == 0);
  return 0;
}
