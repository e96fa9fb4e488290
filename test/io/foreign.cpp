// What other libraries write and read back, in its less usual forms.
#include <string>
#include <vector>

#include "io/fixtures.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"

namespace {

using namespace std::string_literals;
using namespace wick;
using namespace wick::test;

/// `Model` of make_fixtures.py.
struct Plain {
  nn::Linear fc{3, 2};
  Buffer steps{spec<std::int64_t>};
  WICK_MODULE(Plain, fc, steps);
};

void check_loads_model(const std::filesystem::path& path) {
  CAPTURE(path.string());
  Plain model;
  load_weights(model, path);
  CHECK(model.fc.weight == Elements{{-0.5, -0.25, 0, 0.25, 0.5, 0.75}, Shape{2, 3}});
  CHECK(model.steps == Elements{{-300}, Shape{}, DType::i64});
}

struct Twins {
  Buffer plain{2};
  Buffer f32{2};
  WICK_MODULE(Twins, plain, f32);
};

struct Lone {
  Buffer x;
  WICK_MODULE(Lone, x);
};

std::string one_tensor(const std::string& name, const std::string& dtype, const std::string& shape,
                       const std::string& data, const std::string& metadata = "", const std::string& space = "") {
  return safetensors_file(space + R"({"__metadata__":{)" + metadata + "},\"" + name + R"(":{"dtype":")" + dtype +
                              R"(","shape":[)" + shape + R"(],"data_offsets":[0,)" + std::to_string(data.size()) +
                              "]}}",
                          data);
}

Tensor array_of(const std::string& dtype, const std::string& data, std::size_t length = 118) {
  std::string header = "{'descr': '" + dtype + "', 'fortran_order': False, 'shape': (1,), }";
  header.resize(length - 1, ' ');
  const std::string start = "\x93NUMPY\1\0"s + bytes_of({static_cast<std::uint16_t>(length)});
  return load_npy(TemporaryFolder{}.write("x.npy", start + header + '\n' + data));
}

}  // namespace

TEST_CASE("V11: a lazily negated tensor is negated, in each format and type") {
  for (const char* name : {"negated.pt", "legacy_negated.pt", "script_negated.pt"}) {
    const Checkpoint file = Checkpoint::open(fixture(name));
    for (const char* view : {"f32", "f64", "f16", "bf16", "i32", "i64", "strided"}) {
      INFO(name, ": ", view);
      CHECK(file[view].to(DType::f32) == Elements{{-1, 3}});
    }
    // These two view the same bytes, and are not tied.
    Twins twins;
    load_weights(twins, file, {.allow_unused = true});
    CHECK(twins.plain == Elements{{1, -3}});
    CHECK(twins.f32 == Elements{{-1, 3}});
  }
}

TEST_CASE("V26: normed and pruned layers load into plain ones, with the weight that PyTorch computes") {
  const Checkpoint file = Checkpoint::open(fixture("reparametrized.pt"));
  int ways = 0;
  for (const std::string& name : file.names()) {
    if (!name.starts_with("expected.")) continue;
    CAPTURE(name);
    nn::Conv1d layer{3, 3, 2, {.bias = false}};
    load_weights(layer, file, {.key = name.substr(name.find('.') + 1)});
    CHECK(layer.weight == Near{file[name]});
    ++ways;
  }
  CHECK(ways == 14);

  nn::Conv1d wider{3, 4, 2, {.bias = false}};
  CHECK_ERROR("wrong shape: weight is f32[3, 3, 2]", load_weights(wider, file, {.key = "new_norm_1"}));
}

TEST_CASE("V26: a weight that cannot be computed is refused by name, whatever the options allow") {
  const std::pair<const char*, const char*> cases[] = {
      {"custom", "remove_parametrizations"}, {"undecided", "spectral norm"}, {"quantised", "quantised module"}};
  for (const auto& bad : cases) {
    nn::Linear layer{2, 2};
    const LoadOptions options{.key = bad.first, .allow_unused = true, .allow_missing = true};
    CHECK_REFUSED(bad.second, load_weights(layer, fixture("uncomputable.pt"), options));
    CHECK(!layer.bias->is_loaded());
  }
}

TEST_CASE("V27: subclasses of dict and tensors on other devices load, and a tar archive is named") {
  for (const char* name : {"subclass.pt", "defaultdict.pt", "xla.pt"}) check_loads_model(fixture(name));
  CHECK_ERROR("a tar archive", Checkpoint::open(fixture("tar.pt")));
}

TEST_CASE("V27: a model's folder loads") {
  const std::string other = one_tensor("x", "U8", "", "x");
  for (const char* name : {"model.safetensors", "pytorch_model.bin", "diffusion_pytorch_model.safetensors", "any.pt"}) {
    const TemporaryFolder folder;
    folder.write(name, read_file(fixture("plain.pt")));
    folder.write("config.json", "{}");
    folder.write("._any.pt", other);
    check_loads_model(folder.path());
    folder.write("training_args.bin", other);
    if (name == "any.pt"s) CHECK_ERROR("such as any.pt and training_args.bin", Checkpoint::open(folder.path()));
    else check_loads_model(folder.path() / "");
  }
  for (const char* index : {"model.safetensors.index.json", "other.index.json"}) {
    const TemporaryFolder folder;
    folder.write(index, read_file(fixture("safetensors.index.json")));
    for (const char* shard : {"shard-1.safetensors", "shard-2.safetensors"})
      folder.write(shard, read_file(fixture(shard)));
    check_loads_model(folder.path());
  }
}

TEST_CASE("V27: tied weights load from shards, wherever they are noted") {
  const std::string note = R"("f32": "plain")";
  const std::string listed = R"(, "f32": "shard")";
  const std::array<std::string, 3> cases[] = {{note, "", ""}, {"", note, ""}, {"", note, listed}};
  for (const auto& [in_index, in_shard, in_map] : cases) {
    const TemporaryFolder folder;
    folder.write("shard", one_tensor("plain", "F32", "2", bytes_of({1.f, 2.f}), in_shard));
    Twins twins;
    load_weights(twins, folder.write("index", R"({"metadata": {)" + in_index + R"(}, "weight_map": {"plain": "shard")" +
                                                  in_map + "}}"));
    CHECK(twins.f32 == Elements{{1, 2}});
  }
}

TEST_CASE("V27: a counter or a mask loads from any type that holds its values, and a scalar from one element") {
  const auto load = [](const Spec& spec, const std::string& dtype, const std::string& shape, const std::string& data) {
    Lone lone{Buffer{spec}};
    load_weights(lone, checkpoint_in(one_tensor("x", dtype, shape, data)));
    return Tensor{lone.x};
  };
  CHECK(load(spec<std::int64_t>, "F32", "1", bytes_of({3.f})) == Elements{{3}, Shape{}, DType::i64});
  CHECK(load(spec<std::int64_t>, "F16", "", bytes_of<std::uint16_t>({0x4200})) == Elements{{3}, Shape{}, DType::i64});
  CHECK(load(spec<float>, "F32", "1", bytes_of({0.5f})) == Elements{{0.5}, Shape{}});
  CHECK(load(spec<bool, 2>, "F32", "2", bytes_of({1.f, 0.f})) == Elements{{1, 0}, DType::boolean});
  CHECK(load(spec<int, 2>, "I64", "2", bytes_of<std::int64_t>({-5, 9})) == Elements{{-5, 9}, DType::i32});
  for (const float value : {0.5f, 1e30f, 0x1p63f, std::numeric_limits<float>::quiet_NaN()})
    CHECK_ERROR("wrong type", load(spec<std::int64_t>, "F32", "1", bytes_of({value})));
  CHECK_ERROR("wrong type", load(spec<bool>, "U8", "", "\2"));
  CHECK_ERROR("wrong type", load(spec<int>, "I64", "", bytes_of<std::int64_t>({std::int64_t{1} << 31})));
  CHECK_ERROR("wrong type", load(spec<float>, "U8", "", "\2"));
  CHECK_ERROR("wrong shape", load(spec<float>, "F32", "2", bytes_of({1.f, 2.f})));
}

TEST_CASE("V27: no length of its header makes an array look like another format") {
  for (const std::size_t length : {123U, 123U + 256, 32U + 256 * 123, 10U + 256 * 123})
    CHECK(array_of("<f4", bytes_of({7.f}), length) == Elements{{7}});
}

TEST_CASE("V43: files load that their own libraries load") {
  for (const std::string& space : {" "s, "\r\n\t"s, std::string(2000, ' ')})
    CHECK(checkpoint_in(one_tensor("w", "F32", "1", bytes_of({1.f}), "", space))["w"] == Elements{{1}});
  for (const char* dtype : {"u1", "B", "|B", "uint8"}) CHECK(array_of(dtype, "\7") == Elements{{7}, DType::u8});
  for (const char* dtype : {"f4", "f", "<f", "float32"}) CHECK(array_of(dtype, bytes_of({7.f})) == Elements{{7}});
  CHECK(array_of("?", "\1") == Elements{{1}, DType::boolean});
  check_loads_model(fixture("device_flag.pt"));
  CHECK(Checkpoint::open(fixture("script_negated.pt"))["child.0"] == Elements{{4, 5}});
}
