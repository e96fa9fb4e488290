// Counts one thread's calls of the allocator and of locks, in the whole process. It needs glibc.
#pragma once

namespace amp::test {

struct Counts {
  long allocations = 0;
  long frees = 0;
  long locks = 0;
};

/// This thread's calls are added to `counts` from now on. Null stops that.
void count_into(Counts* counts);

}  // namespace amp::test
