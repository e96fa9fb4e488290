// Runs the committed corpora through the fuzz targets, so that the sanitizer build meets them on every change.
#include <doctest/doctest.h>

#include "fuzz/program.hpp"
#include "fuzz/readers.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick::test;

/// A corpus of which nothing is accepted has fallen behind its format, and one of which all is tests no refusal.
void replay(const std::string& name, bool (*target)(std::string_view)) {
  INFO(name);
  int accepted = 0;
  int refused = 0;
  for (const auto& file : std::filesystem::directory_iterator{source_folder() / "test/fuzz/corpus" / name}) {
    INFO(file.path().string());
    ++(target(read_file(file.path())) ? accepted : refused);
  }
  CHECK(accepted >= 5);
  CHECK(refused >= 5);
}

TEST_CASE("each input of the fuzzers' corpora is read or refused") {
  replay("safetensors", fuzz::read_safetensors);
  replay("zip", fuzz::read_zip);
  replay("pickle", fuzz::read_pickle);
  replay("npy", fuzz::read_npy);
  replay("program", fuzz::run_program);
}

}  // namespace
