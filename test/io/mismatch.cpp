// Passing over tensors by name, and what the error says when a checkpoint does not fit.
#include <algorithm>
#include <string>
#include <vector>

#include "io/fixtures.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"

namespace {

using namespace wick;
using namespace wick::test;
using Names = std::vector<std::string>;

struct Block {
  Parameter gain{1};
  WICK_MODULE(Block, gain);
};

struct Stack {
  std::vector<Block> h;
  WICK_MODULE(Stack, h);
};

Stack stack_of(std::size_t count) { return {std::vector<Block>(count)}; }

Names numbered(const std::string& start, int count, const std::string& end, Names names = {}) {
  for (int index = 0; index < count; ++index) names.push_back(start + std::to_string(index) + end);
  return names;
}

/// Each tensor is [5].
Checkpoint file_of(const Names& names) {
  std::string header;
  std::string data;
  for (const std::string& name : names) {
    header += (header.empty() ? "{\"" : ",\"") + name + R"(":{"dtype":"F32","shape":[1],"data_offsets":[)" +
              std::to_string(data.size()) + ',' + std::to_string(data.size() + 4) + "]}";
    data += bytes_of({5.f});
  }
  return checkpoint_in(safetensors_file(header + '}', data));
}

std::string second_line(const std::string& text) {
  const std::size_t start = text.find('\n') + 1;
  return text.substr(start, text.find('\n', start) - start);
}

}  // namespace

TEST_CASE("V28: a start that is wrong with every name gets a short error, with the remedy first") {
  const std::pair<const char*, const char*> cases[] = {{"module.h.", R"({.prefix = "module."})"},
                                                       {"_orig_mod.module.h.", R"({.prefix = "_orig_mod.module."})"},
                                                       {"", R"(lack the start "h.")"}};
  for (const auto& [start, remedy] : cases) {
    Stack stack = stack_of(100);
    const Checkpoint file = file_of(numbered(start, 100, ".gain"));
    const std::string error = error_of([&] { load_weights(stack, file); });
    CHECK(mentions(second_line(error), remedy));
    CHECK(std::ranges::count(error, '\n') < 30);
    CHECK_CONTAINS(error, "and 95 more are missing");
  }
}

TEST_CASE("V44: skip passes over the tensors that it names, and the rest are still checked") {
  Stack stack = stack_of(3);
  const Checkpoint file = file_of(numbered("h.", 3, ".mask", numbered("h.", 3, ".gain", {"ids", "ids2", "pool.w"})));
  CHECK_ERROR("unused: ids2", load_weights(stack, file, {.skip = {"ids", "pool", "h.*.mask"}}));
  CHECK_ERROR("unused: pool.w", load_weights(stack, file, {.skip = {"ids", "ids2", "po", "", "pool.w.x", "*.*.mask"}}));
  CHECK(!stack.h[0].gain.is_loaded());
  load_weights(stack, file, {.skip = {"ids", "ids2", "pool.", "h.*.mask"}});
  CHECK(stack.h[2].gain == Elements{{5}});

  // A member that is skipped stays as it is, whether the file lacks it or has it with another shape.
  Stack other = stack_of(4);
  other.h[1].gain = Parameter{spec<float, 2>, 1.0};
  load_weights(other, file_of(numbered("net.h.", 3, ".gain")), {.prefix = "net.", .skip = {"h.1", "h.3"}});
  CHECK(other.h[1].gain == Elements{{1, 1}});
  CHECK(other.h[2].gain == Elements{{5}});
}

TEST_CASE("V44: the error suggests skip first, with patterns that spare every member") {
  Stack stack = stack_of(6);
  const std::pair<Names, const char*> cases[] = {
      {{"pool.w"}, R"({.skip = {"pool.w"}})"},
      {numbered("h.", 6, ".attention.mask", {"pool.b", "pool.w"}), R"({.skip = {"h.*.attention", "pool"}})"},
      {numbered("h.6.w", 5, "", {"h.7.gain"}), R"({.skip = {"h.6", "h.7"}})"},
      {numbered("w", 5, ""), R"({.skip = {"w0", "w1", "w2", "w3", ...}})"}};
  for (const auto& [strays, remedy] : cases) {
    const Checkpoint file = file_of(numbered("h.", 6, ".gain", strays));
    const std::string line = second_line(error_of([&] { load_weights(stack, file); }));
    CAPTURE(line);
    CHECK(line.find(remedy) < line.find("allow_unused"));
  }
}
