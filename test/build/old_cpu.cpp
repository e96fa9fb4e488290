// Linked with plugin.cpp twice: first built for a new CPU, under a name that nobody calls, and then built plainly.
#include <cstdio>

extern "C" const void* run_plugin();

int main() {
  std::puts("T24: a file built with -march=native lends no code to a plain one");
  return run_plugin() == nullptr ? 1 : 0;
}
