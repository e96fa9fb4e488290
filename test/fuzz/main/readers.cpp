// libFuzzer's entry to the readers of checkpoints. They share a binary, and WICK_FUZZ_TARGET names the one to run.
#include <cstdlib>

#include "fuzz/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace wick::test::fuzz;
  static const std::map<std::string_view, bool (*)(std::string_view)> targets{
      {"safetensors", read_safetensors}, {"zip", read_zip}, {"pickle", read_pickle}, {"npy", read_npy}};
  static const char* const name = std::getenv("WICK_FUZZ_TARGET");
  static const auto target = targets.at(name ? name : "");
  target({data, size});
  return 0;
}
