// Loading a checkpoint into a module.
#include <algorithm>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wick/eager/eager.hpp>
#include <wick/io/io.hpp>
#include <wick/nn/linear.hpp>
#include <wick/tensor/operators.hpp>

#include "support/files.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick::test;
using wick::Checkpoint;
using wick::Tensor;

struct Item {
  std::string name;
  std::string dtype;
  std::string shape;
  std::string data;
};

std::string file_of(const std::vector<Item>& items) {
  std::string header;
  std::string data;
  for (const Item& item : items) {
    header += (header.empty() ? "\"" : ",\"") + item.name + R"(":{"dtype":")" + item.dtype + R"(","shape":[)" +
              item.shape + R"(],"data_offsets":[)" + std::to_string(data.size()) + ',' +
              std::to_string(data.size() + item.data.size()) + "]}";
    data += item.data;
  }
  return safetensors_file('{' + header + '}', data);
}

Checkpoint checkpoint_of(const std::vector<Item>& items) {
  const std::string bytes = file_of(items);
  return Checkpoint::from_bytes(bytes.data(), bytes.size());
}

Item pair(const std::string& name, float first = 1) { return {name, "F32", "2", bytes_of({first, 2.f})}; }

bool holds(const Tensor& x, const std::vector<float>& values) { return std::ranges::equal(x.span<float>(), values); }

struct Scale {
  wick::Parameter gain{2};
  wick::Buffer offset{2};
  wick::State last{2};
  WICK_MODULE(Scale, gain, offset, last);

  Tensor forward(const Tensor& x) const { return x * gain + offset; }
};

struct Normalize {
  wick::Parameter weight{4};
  wick::Parameter bias{4};
  wick::Buffer running_mean{4};
  wick::Buffer running_var{4};
  wick::Buffer num_batches_tracked{wick::spec<std::int64_t>};
  WICK_MODULE(Normalize, weight, bias, running_mean, running_var, num_batches_tracked);

  Tensor forward(const Tensor& x) const { return (x - running_mean) / sqrt(running_var + 1e-5) * weight + bias; }
};

struct Net {
  wick::nn::Linear fc1{3, 4};
  Normalize norm;
  wick::nn::Linear fc2{4, 2};
  WICK_MODULE(Net, fc1, norm, fc2);

  Tensor forward(const Tensor& x) const { return fc2(relu(norm(fc1(x)))); }
};

}  // namespace

TEST_CASE("load_weights converts every floating type to the member's") {
  // 1.5 and -2^-14, in each type.
  for (const Item& gain :
       {Item{"gain", "F16", "2", bytes_of<std::uint16_t>({0x3e00, 0x8400})},
        Item{"gain", "BF16", "2", bytes_of<std::uint16_t>({0x3fc0, 0xb880})},
        Item{"gain", "F32", "2", bytes_of({1.5f, -0x1p-14f})}, Item{"gain", "F64", "2", bytes_of({1.5, -0x1p-14})}}) {
    Scale scale;
    wick::load_weights(scale, checkpoint_of({gain, pair("offset")}));
    CHECK(holds(scale.gain, {1.5f, -0x1p-14f}));
    CHECK(holds(scale.offset, {1, 2}));
  }
}

TEST_CASE("load_weights widens integers, and starts a missing step counter at zero") {
  std::vector<Item> items;
  for (const char* name : {"weight", "bias", "running_mean", "running_var"})
    items.push_back({name, "F32", "4", bytes_of({1.f, 2.f, 3.f, 4.f})});
  const Checkpoint without = checkpoint_of(items);
  Normalize norm;
  wick::load_weights(norm, without);
  CHECK(norm.num_batches_tracked.span<std::int64_t>()[0] == 0);

  items.push_back({"num_batches_tracked", "I32", "", bytes_of({-9})});
  wick::load_weights(norm, checkpoint_of(items));
  wick::load_weights(norm, without);
  CHECK(norm.num_batches_tracked.span<std::int64_t>()[0] == -9);

  items.back().dtype = "F32";
  CHECK_REFUSED("wrong type: num_batches_tracked is f32[] in the file and i64[] in the module",
                wick::load_weights(norm, checkpoint_of(items)));
}

TEST_CASE("one error lists every mismatch, and the module stays as it was") {
  Net net;
  const std::string four = bytes_of({1.f, 2.f, 3.f, 4.f});
  const Checkpoint file = checkpoint_of({{"fc1.bias", "F32", "4", four},
                                         {"fc1.weight", "F32", "3,4", four + four + four},
                                         {"fc2.bias", "I16", "2", "abcd"},
                                         pair("fc3.bias")});
  for (const char* words :
       {"wrong shape: fc1.weight is f32[3, 4] in the file and f32[4, 3] in the module",
        "unreadable: fc2.bias has element type I16", "missing: norm.running_var f32[4]",
        "missing: fc2.weight f32[2, 4]", "unused: fc3.bias f32[2]", ".rename", ".allow_missing", ".allow_unused"})
    CHECK_REFUSED(words, wick::load_weights(net, file));
  CHECK_REFUSED("wrong shape", wick::load_weights(net, file, {.allow_unused = true, .allow_missing = true}));
  CHECK(!net.fc1.bias->is_loaded());
}

TEST_CASE("a read that fails half-way loads nothing") {
  Scale scale;
  wick::load_weights(scale, checkpoint_of({pair("gain"), pair("offset")}));
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("new", file_of({pair("gain", 5), pair("offset", 6)}));
  const Checkpoint file = Checkpoint::open(path);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  CHECK_REFUSED("cannot read offset", wick::load_weights(scale, file));
  CHECK(holds(scale.gain, {1, 2}));
}

TEST_CASE("key, prefix and rename apply in that order") {
  Scale scale;
  const Checkpoint file = checkpoint_of({pair("model.module.gamma", 3), pair("model.offset", 4), pair("models.gain")});
  const auto rename = [](std::string_view name) { return std::string{name == "gamma" ? "gain" : name}; };
  wick::load_weights(scale, file, {.key = "model", .prefix = "module.", .rename = rename});
  CHECK(holds(scale.gain, {3, 2}));
  CHECK(holds(scale.offset, {4, 2}));

  CHECK_REFUSED("unused: gamma f32[2] (model.module.gamma in the file)",
                wick::load_weights(scale, file, {.key = "model", .prefix = "module."}));
  CHECK_REFUSED("no tensor is under that key", wick::load_weights(scale, file, {.key = "mode"}));
  CHECK_REFUSED("one name: gain", wick::load_weights(scale, file, {.rename = [](auto) { return "gain"; }}));

  const Checkpoint wrapped = checkpoint_of({pair("a.b.gain"), pair("a.b.offset")});
  CHECK_REFUSED(R"({.prefix = "a.b."})", wick::load_weights(scale, wrapped));
  CHECK_REFUSED(R"({.prefix = "a.b."})", wick::load_weights(scale, wrapped, {.prefix = "a."}));
  CHECK_REFUSED(".prefix", wick::load_weights(scale, wrapped, {.allow_unused = true, .allow_missing = true}));
}

TEST_CASE("allow_unused and allow_missing each allow only their own") {
  Scale scale;
  // A State is in no checkpoint.
  const Checkpoint more = checkpoint_of({pair("gain"), pair("offset"), pair("last")});
  CHECK_REFUSED("unused: last", wick::load_weights(scale, more, {.allow_missing = true}));
  wick::load_weights(scale, more, {.allow_unused = true});
  CHECK(holds(scale.last, {0, 0}));

  const Checkpoint fewer = checkpoint_of({pair("gain", 8)});
  CHECK_REFUSED("missing: offset", wick::load_weights(scale, fewer, {.allow_unused = true}));
  wick::load_weights(scale, fewer, {.allow_missing = true});
  CHECK(holds(scale.gain, {8, 2}));
  CHECK(holds(scale.offset, {1, 2}));
}

TEST_CASE("the shared safetensors files give their listed outcomes, and other formats are refused" *
          doctest::skip(!has_shared_folder())) {
  const std::filesystem::path folder = shared_folder() / "checkpoints";
  const Tensor input = wick::load_npy(folder / "input.npy");
  const Tensor expected = wick::load_npy(folder / "expected.npy");
  int loaded = 0;
  for (const std::vector<std::string>& row : read_table(folder / "cases.tsv")) {
    const std::string& name = row[0];
    if (name.starts_with("arrays/")) continue;
    CAPTURE(name);
    Net net;
    const auto load = [&] { wick::load_weights(net, folder / name, {.allow_unused = row[1] == "allow_unused"}); };
    if (name != "web_page.pt" && (!mentions(name, "safetensors") || name.ends_with(".json"))) {
      CHECK_REFUSED("expected a safetensors checkpoint", load());
    } else if (row[2] == "error") {
      CHECK_REFUSED(row[3], load());
    } else {
      load();
      CHECK(wick::allclose(net(input), expected, 1e-4, 1e-5));
      ++loaded;
    }
  }
  CHECK(loaded >= 12);
}
