// libFuzzer's entry to the loader and the runtime. It is linked with kernels.cpp.
#include <wick/runtime/bounds.ipp>
#include <wick/runtime/code_table.ipp>
#include <wick/runtime/instance.ipp>
#include <wick/runtime/load.ipp>
#include <wick/runtime/program.ipp>

#include "fuzz/program.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {  // NOLINT(readability-identifier-naming)
  wick::test::fuzz::run_program({data, size});
  return 0;
}
