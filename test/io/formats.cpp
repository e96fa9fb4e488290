// PyTorch's and NumPy's archives, and sharded checkpoints: what they hold, and what damage and malice do to them.
#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <wick/io/checkpoint.hpp>

#include "io/fixtures.hpp"
#include "support/files.hpp"

namespace {

using namespace std::string_literals;
using namespace wick::test;
using wick::Checkpoint;
using wick::Shape;
using Names = std::vector<std::string>;

template <class T>
bool holds(const wick::Tensor& x, const Shape& shape, const std::vector<T>& values) {
  return x.shape() == shape && std::ranges::equal(x.span<T>(), values);
}

/// The names and the bytes of all the tensors.
std::string everything_in(const std::string& bytes) {
  const Checkpoint file = checkpoint_in(bytes);
  std::string all;
  for (const std::string& name : file.names()) {
    const wick::Tensor x = file[name];
    all.append(name).append(static_cast<const char*>(x.view().data()),
                            wick::detail::Type{x.dtype(), x.shape()}.bytes());
  }
  return all;
}

std::string repeated(const std::string& text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

/// A fixture with `bytes` written `distance` after the last `landmark`.
std::string patched(const std::string& name, const std::string& landmark, int distance, const std::string& bytes) {
  std::string file = read_file(fixture(name));
  REQUIRE(file.rfind(landmark) != std::string::npos);
  return file.replace(file.rfind(landmark) + static_cast<std::size_t>(distance), bytes.size(), bytes);
}

// Pieces of pickles, with strings as Python 2 wrote them.
std::string text(const std::string& letters) { return "U"s + static_cast<char>(letters.size()) + letters; }
std::string number(int value) { return 'J' + bytes_of({value}); }

/// A vector in the storage of `legacy_file`.
std::string tensor(int offset, int size, int stride, const std::string& view = "N") {
  return "ctorch._utils\n_rebuild_tensor\n((" + text("storage") + "ctorch\nFloatStorage\n" + text("s") +
         text("cuda:0") + "I4\n" + view + "tQ" + number(offset) + number(size) + '\x85' + number(stride) + "\x85tR";
}

/// A pre-zip file around a pickle. If that has a tensor, the storage 1, 2, 3, 4 follows.
std::string legacy_file(const std::string& pickle) {
  const std::string start = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}." + pickle + '.';
  if (pickle.find("FloatStorage") == std::string::npos) return start + "].";
  return start + ']' + text("s") + "a." + bytes_of<std::int64_t>({4}) + bytes_of({1.f, 2.f, 3.f, 4.f});
}

std::string dictionary(const std::string& key, const std::string& value) { return '}' + text(key) + value + 's'; }

/// Lists that each hold the one before `width` times over.
std::string pyramid(std::string top, std::size_t width, int height) {
  while (height-- > 0) top += "q\0"s + "0](" + repeated("h\0"s, width) + 'e';
  return top;
}

}  // namespace

TEST_CASE("PyTorch's views are read, and what wick cannot hold is an error only when it is read") {
  const Checkpoint file = Checkpoint::open(fixture("kinds.pt"));
  CHECK(holds<int>(file["permuted"], {2, 2, 3}, {1, 5, 9, 13, 17, 21, 2, 6, 10, 14, 18, 22}));
  CHECK(holds<std::uint8_t>(file["expanded"], {2, 3}, {1, 1, 1, 2, 2, 2}));
  CHECK(holds<bool>(file["flags"], {2}, {true, true}));
  CHECK(file["empty"].shape() == Shape{0, 3});
  CHECK_REFUSED("vast repeats its elements to make 1099511627776", file["vast"]);
  CHECK_REFUSED("deep has 9 dimensions", file["deep"]);
  CHECK_REFUSED("element type Short", file["short"]);
  CHECK_REFUSED("element type float8_e4m3fn", file["tiny"]);
  CHECK(holds<float>(file["negated"], {1}, {-1}));
  CHECK_REFUSED("not a dense tensor", file["sparse"]);
  CHECK_REFUSED("not a dense tensor", file["meta"]);

  const Checkpoint arrays = Checkpoint::open(fixture("odd.npz"));
  CHECK(holds<std::int64_t>(arrays["steps"], {}, {-300}));
  CHECK_REFUSED("element type <U1", arrays["text"]);
  CHECK_REFUSED("records holds records", arrays["records"]);
}

TEST_CASE("containers give names, and every other object is inert") {
  for (const char* name : {"training.pt", "legacy_training.pt"}) {
    CHECK(Checkpoint::open(fixture(name)).names() ==
          Names{"average.fc.bias", "average.fc.weight", "average.steps", "model.module.fc.bias",
                "model.module.fc.weight", "model.module.steps", "optimizer.groups.0", "optimizer.state.0.momentum"});
  }
  CHECK_REFUSED("one tensor with no name", Checkpoint::open(fixture("lone.pt")));
  CHECK_REFUSED("torch.save did not write", Checkpoint::open(fixture("python.pkl")));
  CHECK_REFUSED("class my.Thing", checkpoint_in(legacy_file("cmy\nThing\n" + tensor(0, 4, 1) + "\x85R")));

  const std::string twins =
      '}' + text("a.b") + tensor(0, 1, 1) + 's' + text("a") + dictionary("b", tensor(1, 1, 1)) + 's';
  CHECK_REFUSED("more than one tensor", checkpoint_in(legacy_file(twins))["a.b"]);
}

TEST_CASE("files from Python 2 and early PyTorch are read") {
  const std::string view = text("v") + number(1) + number(3) + '\x87';
  const std::string pairs = "](](" + text("a") + tensor(1, 2, 2) + "e](" + text("b") + tensor(1, 2, 1, view) + "ee";
  const Checkpoint file = checkpoint_in(legacy_file("ccollections\nOrderedDict\n" + pairs + "\x85R"));
  CHECK(holds<float>(file["a"], {2}, {2, 4}));
  CHECK(holds<float>(file["b"], {2}, {3, 4}));
}

TEST_CASE("a damaged or hostile pickle is refused with the cause") {
  const std::pair<std::string, const char*> cases[] = {
      {"", "lacks its operands"},
      {"N(\x85", "lacks its operands"},
      {"Nt", "lacks its mark"},
      {"}(Nu", "a key has no value"},
      {"h\7", "never remembered"},
      {"Nr\xff\xff\xff\x7f", "limit of 2097152 remembered values"},
      {"\x8e" + bytes_of<std::int64_t>({-1}), "limit of 1073741824 bytes"},
      {"X" + bytes_of({5000}), "truncated"},
      {"\x80\x06", "protocol 6"},
      {"\xff", "instruction 255"},
      {"I1x\n", "expected an integer"},
      {'c' + std::string(2000, 'a'), "longer than 1024"},
      {')' + std::string(100'000, '\x85'), "limit of 64 levels"},
      {pyramid("N", 300, 8), "each repeat counted"},
      {pyramid(tensor(0, 1, 1), 400, 2), "limit of 131072 tensors"},
      {repeated('}' + text(std::string(120, 'k')), 9) + tensor(0, 1, 1) + std::string(9, 's'), "tensor's name"},
      {dictionary("a", tensor(0, 5, 1)), "a reaches beyond the 4 elements"},
      {dictionary("a", tensor(4, 1, 1)), "a reaches beyond"},
      {dictionary("a", tensor(0, 1 << 30, 1 << 30)), "a reaches beyond"},
      {dictionary("a", tensor(3, 2, -1)), "not valid"},
      {dictionary("a", tensor(-1, 1, 1)), "not valid"},
      {dictionary("a", "ctorch._utils\n_rebuild_tensor_v2\n)R"), "a lacks a storage"},
      {"ccollections\nOrderedDict\n]Na\x85R", "not a pair"},
  };
  for (const auto& bad : cases) CHECK_REFUSED(bad.second, checkpoint_in(legacy_file(bad.first)));
  CHECK_REFUSED("limit of 2097152 values", checkpoint_in(legacy_file(std::string((1 << 21) + 1, '}'))));
  CHECK_REFUSED("limit of 8388608 instructions", checkpoint_in(legacy_file(std::string((1 << 23) + 1, '('))));
}

TEST_CASE("a damaged or hostile zip archive is refused with the cause") {
  const std::string record = "PK\1\2";
  const std::string end = "PK\5\6";
  const std::pair<std::string, const char*> cases[] = {
      {patched("plain.pt", bytes_of({1.5f, -2.f}), 0, "x"), "checksum"},
      {patched("views.pt", bytes_of({99.f}), 0, "x"), "checksum"},
      {patched("plain.pt", "fc.bias", 0, "x"), "checksum"},
      {patched("plain.pt", "data/1", 5, "9"), "lacks the entry plain/data/1"},
      {patched("plain.pt", "data/1", 5, "2"), "two entries named"},
      {patched("plain.pt", "data.pkl", 0, "x"), "no data.pkl"},
      {patched("zip64.pt", "PK\6\6", 0, "x"), "zip64"},
      {patched("plain.npz", record, 8, "\1"), "encrypted"},
      {patched("plain.npz", record, 10, "\x0e"), "method 14"},
      {patched("plain.npz", record, 20, bytes_of({500, 500})), "overlaps"},
      {patched("plain.npz", record, 42, bytes_of({0})), "overlap"},
      {patched("plain.npz", record, 28, "\xff"), "ends early"},
      {patched("plain.npz", end, 12, bytes_of({1 << 30})), "the limit is 33554432"},
      {patched("plain.npz", end, 16, bytes_of({1 << 30})), "outside"},
      {patched("plain.npz", "NUMPY", 0, "x"), "not a NumPy array"},
      {patched("deflated.npz", record, 24, bytes_of({1 << 30})), "claims to hold"},
      {patched("deflated.npz", record, 20, bytes_of({20})), has_zlib ? "ends early" : "WICK_USE_ZLIB"},
  };
  for (const auto& bad : cases) CHECK_REFUSED(bad.second, everything_in(bad.first));
}

TEST_CASE("parts of a long compressed storage are read in any order" * doctest::skip(!has_zlib)) {
  const Checkpoint file = Checkpoint::open(fixture("long_deflated.pt"));
  std::vector<std::uint8_t> ramp(200'000);
  for (std::size_t i = 0; i < ramp.size(); ++i) ramp[i] = static_cast<std::uint8_t>(i % 251);
  for (int round = 0; round < 2; ++round) {
    CHECK(holds<std::uint8_t>(file["middle"], {2}, {ramp[150'000], ramp[150'001]}));
    CHECK(holds<std::uint8_t>(file["end"], {2}, {ramp[199'998], ramp[199'999]}));
    CHECK(holds(file["whole"], {200'000}, ramp));
  }
}

TEST_CASE("a file of any format that is cut anywhere is refused as truncated") {
  for (const char* name :
       {"plain.safetensors", "plain.pt", "legacy.pt", "legacy_protocol4.pt", "plain.npz", "deflated.npz"}) {
    INFO(std::string{name});
    const std::string whole = read_file(fixture(name));
    REQUIRE(whole.size() > 200);
    for (std::size_t size = 1; size < whole.size(); ++size)
      CHECK_REFUSED("truncated", checkpoint_in(whole.substr(0, size)));
  }
}

TEST_CASE("an archive with a changed byte is refused or gives the same tensors, and no format does worse than refuse") {
  std::mt19937 random{1};
  for (const std::string name :
       {"views.pt", "zip64.pt", "deflated.pt", "script.pt", "no_checksums.pt", "legacy_views.pt"}) {
    if (name == "deflated.pt" && !has_zlib) continue;
    CAPTURE(name);
    const std::string whole = read_file(fixture(name));
    const std::string original = everything_in(whole);
    const bool has_checksums = name != "no_checksums.pt" && name != "legacy_views.pt";
    int refused = 0;
    for (int round = 0; round < 400; ++round) {
      std::string bytes = whole;
      bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
      std::string read = original;
      refused += !refusal_of([&] { read = everything_in(bytes); }).empty();
      if (has_checksums) CHECK((read == original));
    }
    CHECK(refused > 40);
  }
}

TEST_CASE("an index is read as editors leave it, and refused with the cause") {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder.path() / "parts");
  folder.write("parts/a b", read_file(fixture("plain.pt")));
  std::filesystem::create_symlink(std::filesystem::absolute(fixture("plain.safetensors")), folder.path() / "link");
  const auto open = [&](const std::string& index) { return Checkpoint::open(folder.write("index", index)); };
  const auto index_of = [](const std::string& members) { return R"({"weight_map": {)" + members + "}}"; };

  const std::string good = index_of("\r\n\t\"steps\": \"./parts/a b\",\r\n\t\"fc.bias\": \"link\"");
  CHECK(open("\xef\xbb\xbf" + good).names() == Names{"fc.bias", "steps"});
  CHECK(holds<float>(open(std::string(100, '\n') + good)["fc.bias"], {2}, {1.5f, -2}));
  CHECK_REFUSED("use Checkpoint::open", checkpoint_in(good));
  for (std::size_t size = 1; size < good.size(); ++size) CHECK_REFUSED("damaged index", open(good.substr(0, size)));

  for (const char* shard :
       {"../link", "parts/../../link", "..", "/link", "C:link", R"(..\\link)", R"(link\u0000x)", ""})
    CHECK_REFUSED("not a file within the index's folder", open(index_of(R"("steps": ")"s + shard + '"')));
  std::string many = R"("steps": "link")";
  for (int i = 0; i < 1000; ++i) many += ",\"" + std::to_string(i) + "\":\"" + std::to_string(i) + '"';
  const std::pair<std::string, const char*> cases[] = {
      {index_of(R"("a": "gone1", "b": "gone2")"), "gone1"},
      {index_of(R"("a": "gone1", "b": "gone2")"), "gone2"},
      {index_of(R"("a": "link")"), "puts a in link, which has no such tensor"},
      {index_of(R"("a": "index")"), "JSON text"},
      {index_of(R"("steps": "link", "steps": "link")"), "names steps twice"},
      {index_of("\n\"steps\": \"link\",\n "), "line 3, column 2"},
      {index_of(many), "limit of 1000 shards"},
      {R"({"weight_map": {}, "weight_map": {}})", "second weight_map"},
      {"```json\n" + good, "an index is JSON"},
      {"// A comment.\n" + good, "an index is JSON"},
      {R"({"hidden_size": 768})", "no weight_map"},
      {"\xff\xfe{\0\n\0 \0 \0"s, "UTF-8"},
  };
  for (const auto& bad : cases) CHECK_REFUSED(bad.second, open(bad.first));
}
