// Loading a checkpoint into a module.
#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <wick/eager/eager.hpp>
#include <wick/io/io.hpp>
#include <wick/nn/linear.hpp>
#include <wick/nn/normalization.hpp>
#include <wick/tensor/operators.hpp>

#include "io/fixtures.hpp"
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

Checkpoint checkpoint_of(const std::vector<Item>& items) { return checkpoint_in(file_of(items)); }

Item pair(const std::string& name, float first = 1) { return {name, "F32", "2", bytes_of({first, 2.f})}; }

bool holds(const Tensor& x, const std::vector<float>& values) { return std::ranges::equal(x.span<float>(), values); }

struct Scale {
  wick::Parameter gain{2};
  wick::Buffer offset{2};
  wick::State last{2};
  WICK_MODULE(Scale, gain, offset, last);

  Tensor forward(const Tensor& x) const { return x * gain + offset; }
};

struct Net {
  wick::nn::Linear fc1{3, 4};
  wick::nn::BatchNorm1d norm{4};
  wick::nn::Linear fc2{4, 2};
  WICK_MODULE(Net, fc1, norm, fc2);

  Tensor forward(const Tensor& x) const { return fc2(relu(norm(fc1(x)))); }
};

struct Named {
  std::map<std::string, Scale> scales;
  WICK_MODULE(Named, scales);
};

/// The model of make_fixtures.py.
struct Model {
  wick::nn::Linear fc{3, 2};
  wick::Buffer steps{wick::spec<std::int64_t>};
  WICK_MODULE(Model, fc, steps);

  bool has_its_weights() const {
    return holds(fc.weight, {-0.5f, -0.25f, 0, 0.25f, 0.5f, 0.75f}) && holds(*fc.bias, {1.5f, -2}) &&
           steps.span<std::int64_t>()[0] == -300;
  }
};

/// Calls `load()`, which must succeed unless the file is compressed and zlib is off. Returns whether it did.
template <class Load>
bool loads(const std::string& name, const Load& load) {
  if (has_zlib || !mentions(name, "deflated")) return load(), true;
  CHECK_REFUSED("WICK_USE_ZLIB", load());
  return false;
}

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
  wick::nn::BatchNorm1d norm{4};
  wick::load_weights(norm, without);
  CHECK(norm.num_batches_tracked->span<std::int64_t>()[0] == 0);

  items.push_back({"num_batches_tracked", "I32", "", bytes_of({-9})});
  wick::load_weights(norm, checkpoint_of(items));
  wick::load_weights(norm, without);
  CHECK(norm.num_batches_tracked->span<std::int64_t>()[0] == -9);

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
  // With its old time, the file still gives its first tensor.
  const auto written = std::filesystem::last_write_time(path);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  std::filesystem::last_write_time(path, written);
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

TEST_CASE("every format gives the same weights") {
  for (const char* name : {"plain.safetensors",
                           "plain.pt",
                           "legacy.pt",
                           "protocol5.pt",
                           "legacy_protocol4.pt",
                           "views.pt",
                           "legacy_views.pt",
                           "f16.pt",
                           "bf16.pt",
                           "f64.pt",
                           "parameters.pt",
                           "no_checksums.pt",
                           "script.pt",
                           "big_endian.pt",
                           "deflated.pt",
                           "zip64.pt",
                           "plain.npz",
                           "deflated.npz",
                           "foreign.npz",
                           "tied.pt",
                           "tied.safetensors",
                           "safetensors.index.json",
                           "bin.index.json"}) {
    INFO(std::string{name});
    Model from_file;
    if (!loads(name, [&] { wick::load_weights(from_file, fixture(name)); })) continue;
    CHECK(from_file.has_its_weights());
    if (mentions(name, "index")) continue;
    Model from_memory;
    wick::load_weights(from_memory, checkpoint_in(read_file(fixture(name))));
    CHECK(from_memory.has_its_weights());
  }
}

TEST_CASE("a training checkpoint names the keys that would load it") {
  for (const char* name : {"training.pt", "legacy_training.pt"}) {
    const Checkpoint file = Checkpoint::open(fixture(name));
    Model model;
    CHECK_REFUSED(R"({.key = "average"})", wick::load_weights(model, file));
    CHECK_REFUSED(R"({.key = "model", .prefix = "module."})", wick::load_weights(model, file));
    CHECK_REFUSED(R"({.key = "model", .prefix = "module."})", wick::load_weights(model, file, {.key = "model"}));
    CHECK_REFUSED("are average, model, optimizer", wick::load_weights(model, file, {.key = "state_dict"}));
    wick::load_weights(model, file, {.key = "model", .prefix = "module."});
    CHECK(model.has_its_weights());
    wick::load_weights(model, file, {.key = "average"});
    CHECK(holds(*model.fc.bias, {2.5f, -1}));
  }
}

TEST_CASE("a whole pickled model is refused with the repair") {
  Model model;
  CHECK_REFUSED("class __main__.Model", wick::load_weights(model, fixture("whole.pt")));
  CHECK_REFUSED("state_dict", wick::load_weights(model, fixture("whole.pt")));
  CHECK_REFUSED("state_dict", wick::load_weights(model, fixture("nested_whole.pt")));
  CHECK_REFUSED("state_dict", wick::load_weights(model, fixture("nested_whole.pt"), {.key = "model"}));
}

TEST_CASE("tied weights load under either name, or both, and an equal copy is not tied") {
  const auto swap = [](std::string name) {
    return name.starts_with("fc")     ? name.replace(0, 2, "head")
           : name.starts_with("head") ? name.replace(0, 4, "fc")
                                      : name;
  };
  for (const char* name : {"tied.pt", "tied.safetensors"}) {
    Model model;
    wick::load_weights(model, fixture(name), {.rename = swap});
    CHECK(model.has_its_weights());

    Scale scale;
    const auto both = [](const std::string& old) {
      return old == "fc.bias" ? "gain" : old == "head.bias" ? "offset" : old;
    };
    CHECK_REFUSED("unused: fc.weight", wick::load_weights(scale, fixture(name), {.rename = both}));
    wick::load_weights(scale, fixture(name), {.rename = both, .allow_unused = true});
    CHECK(holds(scale.offset, {1.5f, -2}));
    CHECK(scale.gain.span<float>().data() == scale.offset.span<float>().data());
  }
  Scale scale;
  CHECK_REFUSED("unused: copy", wick::load_weights(scale, checkpoint_of({pair("gain"), pair("offset"), pair("copy")})));
}

TEST_CASE("a mismatch gives the nearest name") {
  Scale scale;
  const Checkpoint file = checkpoint_of({pair("bias"), pair("gian"), pair("offsets")});
  for (const char* words : {"missing: gain f32[2]; the nearest unused name is gian",
                            "missing: offset f32[2]; the nearest unused name is offsets",
                            "unused: offsets f32[2]; the nearest missing name is offset"})
    CHECK_REFUSED(words, wick::load_weights(scale, file));
}

TEST_CASE("save_weights writes parameters and buffers, or leaves the old file") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("out.safetensors", "old");
  Model model;
  CHECK_REFUSED("fc.bias has no value", wick::save_weights(model, path));
  CHECK(read_file(path) == "old");

  // The file that the weights came from is still open.
  std::filesystem::copy_file(fixture("views.pt"), path, std::filesystem::copy_options::overwrite_existing);
  const Checkpoint original = Checkpoint::open(path);
  wick::load_weights(model, original);
  wick::save_weights(std::as_const(model), path);
  CHECK(holds(original["fc.bias"], {1.5f, -2}));
  Model again;
  wick::load_weights(again, path);
  CHECK(again.has_its_weights());
  // The elements lie as Python's safetensors lays them out, after a header that keeps them aligned.
  const std::string ours = read_file(path);
  const std::string pythons = read_file(fixture("plain.safetensors"));
  CHECK(ours.ends_with(pythons.substr(pythons.size() - 40)));
  CHECK((ours.size() - 40) % 8 == 0);
  CHECK(std::distance(std::filesystem::directory_iterator{folder.path()}, {}) == 1);
  CHECK_REFUSED("cannot write", wick::save_weights(model, folder.path() / "absent/out.safetensors"));
}

TEST_CASE("save_weights escapes names, and leaves states out") {
  Named named;
  const std::string odd = "a\"b\\c\né";
  named.scales[odd].gain = 3.0;
  named.scales[odd].offset = 4.0;
  const TemporaryFolder folder;
  wick::save_weights(named, folder.path() / "out");
  CHECK(Checkpoint::open(folder.path() / "out").names() ==
        std::vector{"scales." + odd + ".gain", "scales." + odd + ".offset"});
  named.scales["\xff"] = named.scales[odd];
  CHECK_REFUSED("must be UTF-8", wick::save_weights(named, folder.path() / "out"));
}

TEST_CASE("the shared checkpoints give their listed outcomes" * doctest::skip(!has_shared_folder())) {
  const std::filesystem::path folder = shared_folder() / "checkpoints";
  const Tensor input = wick::load_npy(folder / "input.npy");
  const Tensor expected = wick::load_npy(folder / "expected.npy");
  int rows = 0;
  for (const std::vector<std::string>& row : read_table(folder / "cases.tsv")) {
    const std::string& name = row[0];
    const std::string& option = row[1];
    if (name.starts_with("arrays/")) continue;  // npy.cpp has these.
    CAPTURE(name);
    CAPTURE(option);
    const auto value_of = [&](const std::string& start) {
      return option.starts_with(start) ? option.substr(start.size()) : "";
    };
    const wick::LoadOptions options{
        .key = value_of("key="), .prefix = value_of("prefix="), .allow_unused = option == "allow_unused"};
    Net net;
    const auto load = [&] { wick::load_weights(net, folder / name, options); };
    if (row[2] == "error") {
      CHECK_REFUSED(row[3], load());
      CHECK(!net.fc1.weight.is_loaded());
    } else if (loads(name, load)) {
      CHECK(wick::allclose(net(input), expected, 1e-4, 1e-5));
    }
    ++rows;
  }
  CHECK(rows >= 51);
}
