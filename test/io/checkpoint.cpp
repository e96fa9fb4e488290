// Opening checkpoints: the safetensors format, its JSON, and files that are something else.
#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wick/io/checkpoint.hpp>

#include "io/fixtures.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace {

using namespace std::string_literals;
using namespace wick::test;
using wick::Checkpoint;
using wick::DType;
using wick::Shape;

/// A header's member for a tensor.
std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":[)" + shape + R"(],"data_offsets":[)" + offsets + "]}";
}

std::string file_of(const std::string& members, std::size_t size) {
  return safetensors_file('{' + members + '}', std::string(size, '\0'));
}

std::string mixed_file() {
  return safetensors_file(R"({"__metadata__": {"a": "b", "c": [1.5e3, -2, true, false, null, NaN, -Infinity, {}]}, )" +
                              entry("real", "F32", "2, 1", "3, 11") + ",\n" + entry("flags", "BOOL", "3", "0,3") + ',' +
                              entry("count", "I64", "", "11,19") + ',' + entry("none", "F16", "0,4", "3,3") + "}  ",
                          "\0\1\xff"s + bytes_of({1.5f, -2.f}) + bytes_of<std::int64_t>({-7}));
}

}  // namespace

TEST_CASE("a checkpoint gives its tensors with the file's types") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("any name.bin", mixed_file());
  for (const Checkpoint& file : {checkpoint_in(mixed_file()), Checkpoint::open(path), Checkpoint::open(path.string()),
                                 Checkpoint::open(path.c_str())}) {
    CHECK(file.names() == std::vector<std::string>{"count", "flags", "none", "real"});
    CHECK(file["real"].shape() == Shape{2, 1});
    CHECK(std::ranges::equal(file["real"].span<float>(), std::vector{1.5f, -2.f}));
    CHECK(std::ranges::equal(file["flags"].span<bool>(), std::vector{0, 1, 1}));
    CHECK(file["count"].shape() == Shape{});
    CHECK(file["count"].span<std::int64_t>()[0] == -7);
    CHECK(file["none"].dtype() == DType::f16);
    CHECK(file["none"].shape() == Shape{0, 4});
    CHECK_REFUSED("no tensor is named reel; the nearest is real", file["reel"]);
    CHECK(file.spec("none").dtype == DType::f16);
    CHECK(file.spec("real").shape() == Shape{2, 1});
    CHECK_REFUSED("no tensor is named reel", file.spec("reel"));
  }
  CHECK(checkpoint_in(file_of("", 0)).names().empty());
}

TEST_CASE("names in a checkpoint are unescaped") {
  const Checkpoint file =
      checkpoint_in(file_of(entry(R"(\"\\\/\n\u0041\u00e9\u6743\uD83D\ude00é)", "U8", "1", "0,1"), 1));
  CHECK(file.names() == std::vector<std::string>{"\"\\/\nAé权😀é"});
}

TEST_CASE("a header's length never makes safetensors look like another format") {
  for (const std::size_t length : {0x280U, 0x4b50U, 0x17bU, 0x13cU}) {
    std::string header = '{' + entry("a", "U8", "", "0,1") + '}';
    header.resize(length, ' ');
    CHECK(checkpoint_in(safetensors_file(header, "x")).names().size() == 1);
  }
}

TEST_CASE("a tensor that wick cannot hold is an error only when it is read") {
  const Checkpoint file = checkpoint_in(
      file_of(entry("short", "I16", "2", "0,4") + ',' + entry("deep", "U8", "1,1,1,1,1,1,1,1,1", "4,5") + ',' +
                  entry("vast", "U8", "4294967296,4294967296", "5,5") + ',' + entry("plain", "U8", "1", "5,6"),
              6));
  CHECK(file["plain"].shape() == Shape{1});
  CHECK_REFUSED("short has element type I16", file["short"]);
  CHECK_REFUSED("deep has 9 dimensions", file["deep"]);
  CHECK_REFUSED("vast has more than 2^48 elements", file["vast"]);
}

TEST_CASE("a bad checkpoint is refused with the cause") {
  const std::string a = entry("a", "F32", "1", "0,4");
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {"abc", "truncated"},
      {"neither this nor that", "no format that wick knows"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"\n<!DOCTYPE html><html></html>", "HTML"},
      {R"({"meta":{"size": 1}})", "no weight_map"},
      {"PK\3\4\0\0\0\0\0\0"s, "zip archive"},
      {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9", "pickle"},
      {"\x93NUMPY\1\0v\0{"s, "load_npy"},
      {bytes_of<std::int64_t>({-4}) + "{}", "damaged header"},
      {bytes_of<std::int64_t>({100}) + "{}", "truncated: the header"},
      {file_of(a, 3), "truncated: a needs 4 bytes"},
      {file_of(a, 5), "1 bytes belong to no tensor"},
      {file_of(entry("a", "F32", "1", "4,8"), 8), "4 bytes belong to no tensor"},
      {file_of(a + ',' + entry("b", "F32", "1", "2,6"), 6), "a and b overlap"},
      {file_of(a + ',' + entry("a", "F32", "1", "4,8"), 8), "names a twice"},
      {file_of(entry("a", "F32", "2", "0,4"), 4), "a is f32[2], which takes 8 bytes, not 4"},
      {file_of(entry("a", "F32", "1", "4,0"), 4), "not a range"},
      {file_of(entry("a", "F32", "1", "4"), 4), "not a range"},
      {file_of(entry("a", "F32", "-1", "0,4"), 4), "expected a size"},
      {file_of(entry("a", "F32", "1.0", "0,4"), 4), "expected ]"},
      {file_of(entry("a", "F32", "9223372036854775808", "0,4"), 4), "too large"},
      {file_of(entry("a", "F32", "1", "9223372036854775803,9223372036854775807"), 4), "truncated"},
      {file_of(R"("a":{"dtype":"F32","data_offsets":[0,4]})", 4), "one shape"},
      {file_of(a + ',', 4), "no comma before the }"},
      {file_of(a + "}{", 4), "expected the end"},
      {file_of(R"("a)", 0), "ends early"},
      {file_of("\"a\nb\"", 0), "control character"},
      {file_of(R"("\q")", 0), "escape"},
      {file_of(R"("\u12g4")", 0), "hexadecimal"},
      {file_of(R"("\ud83d.")", 0), "surrogate"},
      {file_of(R"("__metadata__":what)", 0), "expected a value"},
      {file_of(R"("__metadata__":)" + std::string(100'000, '['), 0), "nest more than 64"},
  };
  for (const auto& bad : cases) CHECK_REFUSED(bad.second, checkpoint_in(bad.first));
  CHECK_REFUSED("null", Checkpoint::from_bytes(nullptr, 1));
  CHECK_REFUSED("empty", Checkpoint::from_bytes(nullptr, 0));

  const TemporaryFolder folder;
  CHECK_REFUSED("absent.safetensors\": No such file", Checkpoint::open(folder.path() / "absent.safetensors"));
  CHECK_REFUSED("directory", Checkpoint::open(folder.path()));
}

TEST_CASE("a checkpoint that is cut anywhere is refused as truncated") {
  const std::string whole = mixed_file();
  for (std::size_t size = 1; size < whole.size(); ++size)
    CHECK_REFUSED("truncated", checkpoint_in(whole.substr(0, size)));

  const TemporaryFolder folder;
  const Checkpoint file = Checkpoint::open(folder.write("shrinks", whole));
  std::filesystem::resize_file(folder.path() / "shrinks", whole.size() - 1);
  CHECK_REFUSED("truncated after it was opened", file["count"]);
}

TEST_CASE("a checkpoint with a changed byte is read or refused, and nothing worse") {
  std::mt19937 random{1};
  const std::string whole = mixed_file();
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = whole;
    const char replacement = whole[random() % whole.size()];
    bytes[random() % bytes.size()] = replacement;
    refused += !refusal_of([&] {
                  const Checkpoint file = checkpoint_in(bytes);
                  for (const std::string& name : file.names()) file[name];
                }).empty();
  }
  // Most bytes are structure. The rest are names, metadata and values, where a change cannot be seen.
  CHECK(refused > 1000);
  CHECK(refused < 2000);
}
