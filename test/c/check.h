/* What the C tests share. */
#ifndef WICK_TEST_CHECK_H
#define WICK_TEST_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include <wick/c.h>

static WickError error;

static void check(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s is false; the last message is '%s'\n", line, condition, error.message);
  exit(1);
}
#define CHECK(condition) check((condition) != 0, #condition, __LINE__)

#endif
