// libFuzzer's entry to the readers of exported models, which tell the formats apart themselves.
#include <wick/import.hpp>
#include <wick/src/import.hpp>
#include <wick/src/io.hpp>

#include "fuzz/models.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {  // NOLINT(readability-identifier-naming)
  wick::test::fuzz::import_model({data, size});
  return 0;
}
