// What is different on Windows: paths, large files, replacing a file, and the alignment of the stack.
#include <set>

#include <wick/import.hpp>

#include "import/files.hpp"
#include "support/allocations.hpp"
#include "support/instruction_sets.hpp"
#include "windows_macros.hpp"

namespace wick::test::on_windows {
namespace {

namespace fs = std::filesystem;

/// No code page has all of these, and the last takes two units of UTF-16.
const std::string odd_name = "é-模型-ж-🔥";
const std::wstring wide_odd_name = L"\u00e9-\u6a21\u578b-\u0436-\U0001f525";

std::string utf8(const fs::path& path) { return reinterpret_cast<const char*>(path.u8string().c_str()); }
bool is_there(const std::wstring& path) { return GetFileAttributesW(path.c_str()) != INVALID_FILE_ATTRIBUTES; }
auto count_files(const fs::path& folder) { return std::distance(fs::directory_iterator{folder}, {}); }
float number_in(const fs::path& path) { return load_npy(path).item<float>(); }
Tensor number(float value) { return full({1}, value); }

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

Handle open_handle(const fs::path& path, DWORD access, DWORD sharing) {
  void* const handle = CreateFileW(path.c_str(), access, sharing, nullptr, OPEN_EXISTING, 0, nullptr);
  REQUIRE(handle != INVALID_HANDLE_VALUE);
  return {handle, &CloseHandle};
}

struct Gain {
  Parameter gain{spec<float>, 2.0};
  WICK_MODULE(Gain, gain);

  Tensor forward(const Tensor& x) const { return x * gain; }
};

TEST_CASE("programs, checkpoints and arrays take Unicode paths, as UTF-8 and as a path") {
  const TemporaryFolder scratch;
  const fs::path folder = scratch.path() / wide_odd_name;
  fs::create_directory(folder);
  const auto round_trip = [&](const auto& path_ending) {
    const auto is_saved = [&](const wchar_t* end) { return is_there(folder / (wide_odd_name + end)); };
    compile(Gain{}, spec<float, 1>).save(path_ending(".wick"));
    CHECK(is_saved(L".wick"));
    CHECK(Program::load(path_ending(".wick")));
    save_npy(path_ending(".npy"), number(3));
    CHECK(is_saved(L".npy"));
    CHECK(load_npy(path_ending(".npy")).template item<float>() == 3);
    save_weights(Gain{}, path_ending(".safetensors"));
    CHECK(is_saved(L".safetensors"));
    CHECK(Checkpoint::open(path_ending(".safetensors"))["gain"].template item<float>() == 2);
  };
  SUBCASE("UTF-8") {
    round_trip([&](const char* end) { return utf8(scratch.path()) + '\\' + odd_name + '/' + odd_name + end; });
  }
  SUBCASE("path") {
    round_trip([&](const char* end) { return (folder / wide_odd_name).concat(end); });
  }

  CHECK(Checkpoint::open(folder)["gain"].item<float>() == 2);
  std::ofstream{folder / "index.json"} << R"({"weight_map": {"gain": ")" << odd_name << R"(.safetensors"}})";
  CHECK(Checkpoint::open(utf8(folder) + "\\index.json")["gain"].item<float>() == 2);
}

TEST_CASE("an imported model and its external data lie in a folder with a Unicode name") {
  const TemporaryFolder scratch;
  const fs::path folder = scratch.path() / wide_odd_name;
  fs::copy(kept("Transformer"), folder);
  const comparison::Case each{folder};
  CHECK(!each.models.empty());
  for (const fs::path& model : each.models) CHECK(each.eager_difference(each.open(model)) == "");
  fs::remove(folder / "dynamo.onnx.data");
  CHECK_REFUSED("cannot open its external data", import_model(utf8(folder / "dynamo.onnx")));
}

TEST_CASE("a path may be longer than MAX_PATH") {
  const TemporaryFolder scratch;
  const fs::path folder = scratch.path() / std::string(150, 'a');
  fs::create_directory(folder);
  const fs::path path = folder / std::string(250, 'b');
  save_npy(path, number(1));
  save_npy(path, number(2));
  CHECK(number_in(path) == 2);
  CHECK(DeleteFileW((LR"(\\?\)" + path.native()).c_str()));
}

TEST_CASE("a path that cannot be used gets its cause") {
  const TemporaryFolder scratch;
  CHECK_REFUSED("No such file", load_npy(scratch.path() / "absent"));
  CHECK_REFUSED("No such file", load_npy(""));
  CHECK_REFUSED("No such file", save_npy(scratch.path() / "absent/x.npy", number(1)));
  CHECK_REFUSED("Is a directory", load_npy(scratch.path()));
  CHECK_REFUSED("Is a directory", save_npy(scratch.path(), number(1)));
  CHECK_REFUSED("not UTF-8", load_npy("caf\xe9.npy"));
  CHECK_REFUSED("not UTF-8", save_npy("caf\xe9.npy", number(1)));
  CHECK_REFUSED("Illegal seek", load_npy("NUL"));
  CHECK_NOTHROW(save_npy("NUL", number(1)));
}

TEST_CASE("files are binary") {
  const TemporaryFolder scratch;
  const std::string bytes = "\r\n\x1a\n";
  save_npy(scratch.path() / "x.npy",
           number(load_npy(scratch.write("given.npy",
                                         std::string{"\x93NUMPY\1\0\x3a\0", 10} +
                                             "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }\n" + bytes))
                      .item<float>()));
  CHECK(read_file(scratch.path() / "x.npy").ends_with(" \n" + bytes));
}

TEST_CASE("a tensor is read from beyond 4 GB") {
  const TemporaryFolder scratch;
  const std::string head =
      safetensors_file(R"({"gap":{"dtype":"F32","shape":[1342177280],"data_offsets":[0,5368709120]},)"
                       R"("last":{"dtype":"F32","shape":[1],"data_offsets":[5368709120,5368709124]}})",
                       "");
  const fs::path path = scratch.write("large.safetensors", head);
  {
    const Handle file = open_handle(path, GENERIC_WRITE, 0);
    DWORD count = 0;
    DeviceIoControl(file.get(), FSCTL_SET_SPARSE, nullptr, 0, nullptr, 0, &count, nullptr);
    const LARGE_INTEGER place{.QuadPart = 5368709120 + std::ssize(head)};
    const float value = 42;
    REQUIRE(SetFilePointerEx(file.get(), place, nullptr, FILE_BEGIN));
    REQUIRE(WriteFile(file.get(), &value, sizeof value, &count, nullptr));
  }
  CHECK(Checkpoint::open(path)["last"].item<float>() == 42);
}

TEST_CASE("a save replaces the file, and one that fails leaves the old one whole and nothing beside it") {
  const TemporaryFolder scratch;
  const fs::path path = scratch.path() / "x.npy";
  save_npy(path, number(1));
  save_npy(path, number(2));
  CHECK(number_in(path) == 2);

  SUBCASE("another program lets it be written but not replaced") {
    const Handle held = open_handle(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE);
    CHECK_REFUSED("in use", save_npy(path, number(3)));
  }
  SUBCASE("another program has it to itself") {
    const Handle held = open_handle(path, GENERIC_READ, 0);
    CHECK_REFUSED("in use", save_npy(path, number(3)));
  }
  SUBCASE("memory runs out at each step") {
    const Tensor three = number(3);
    for (std::size_t step = 1;; ++step) {
      refuse_allocation(allocations_so_far() + step);
      try {
        save_npy(path, three);
        refuse_allocation(0);
        CHECK(step > 5);
        break;
      } catch (const std::exception&) {
        CHECK(number_in(path) == 2);
        CHECK(count_files(scratch.path()) == 1);
      }
    }
    CHECK(number_in(path) == 3);
    return;
  }
  CHECK(number_in(path) == 2);
  CHECK(count_files(scratch.path()) == 1);
}

TEST_CASE("a save passes over the partial file of a killed one, and keeps hard links") {
  const TemporaryFolder scratch;
  const fs::path path = scratch.path() / "x.npy";
  const fs::path left = scratch.write("x.npy.partial0", "left");
  save_npy(path, full({1000}, 1.0));
  CHECK(read_file(left) == "left");
  fs::create_hard_link(path, scratch.path() / "link.npy");
  save_npy(path, number(2));
  CHECK(number_in(scratch.path() / "link.npy") == 2);
  CHECK(fs::file_size(path) < 1000);
}

TEST_CASE("a checkpoint that is open never gives the tensors of a later save") {
  const TemporaryFolder scratch;
  const fs::path path = scratch.path() / "x.safetensors";
  save_weights(Gain{}, path);
  const Checkpoint old = Checkpoint::open(path);
  // Whether an open file can be replaced depends on the file system.
  const std::string refusal = refusal_of([&] { save_weights(Gain{Parameter{spec<float>, 5.0}}, path); });
  CHECK((refusal.empty() || mentions(refusal, "in use")));
  CHECK(Checkpoint::open(path)["gain"].item<float>() == (refusal.empty() ? 5.0F : 2.0F));
  CHECK(old["gain"].item<float>() == 2);
}

TEST_CASE("angles of every size are reduced with enough digits") {
  // From mpmath. The last angle is the double that lies nearest to a multiple of a quarter turn.
  constexpr double rows[][4] = {
      {-2000000.0, 0.65571431556347, 0.7550090968757464, 0.8684853179608544},
      {1000000000.0, 0.5458434494486996, 0.8378871813639024, 0.6514522021451413},
      {1.8014398509481984e+16, 0.8973347529975926, -0.4413505874729857, -2.0331563579317016},
      {-1e+22, 0.8522008497671888, 0.523214785395139, 1.6287782256068988},
      {1e+100, -0.3806377310050287, 0.9247242387519338, -0.4116229628832498},
      {1.7976931348623157e+308, 0.004961954789184062, -0.9999876894265599, -0.004962015874444895},
      {5.319372648326541e+255, 1.0, -4.687165924254628e-19, -2.133485385753704e+18}};
  for (const auto& [angle, sine, cosine, tangent] : rows) {
    const Tensor x = full({1}, angle, DType::f64);
    CHECK(std::abs(sin(x).item<double>() / sine - 1) < 1e-15);
    CHECK(std::abs(cos(x).item<double>() / cosine - 1) < 1e-15);
    CHECK(std::abs(tan(x).item<double>() / tangent - 1) < 1e-15);
  }
}

template <class Action>
[[gnu::noinline]] void call(const Action& action) {
  action();
}

template <class Action>
[[gnu::noinline]] void call_lower(std::size_t bytes, const Action& action) {
  __asm__ volatile("" : : "r"(__builtin_alloca(bytes)) : "memory");
  call(action);
}

TEST_CASE("each instruction set runs from every 16-byte offset of the stack") {
  nn::Conv2d convolution{16, 16, 3};
  const Tensor x = sin(arange(16 * 12 * 12, DType::f32)).reshape({1, 16, 12, 12});
  const auto network = [&](const Tensor& input) {
    const Tensor y = gelu(convolution.forward(input)).reshape({16, 100});
    return softmax(matmul(y, tanh(y).transpose(0, 1)), 1);
  };
  initialize(convolution, 1);
  const Tensor expected = (InstructionSetCap{"portable"}, network(x));
  for (const char* name : instruction_sets) {
    const InstructionSetCap cap{name};
    std::set<std::uintptr_t> offsets;
    for (std::size_t bytes = 16; bytes <= 64; bytes += 16) {
      call_lower(bytes, [&] {
        offsets.insert(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) % 64);
        CHECK(allclose(network(x), expected, 1e-4, 1e-5));
      });
    }
    CHECK(offsets.size() == 4);
  }
}

#ifndef __clang__
// Debian's g++ is patched to make no aligned moves, so here are those that others make. Each would fault.
TEST_CASE("with g++, an aligned AVX move is assembled as an unaligned one") {
  alignas(64) char bytes[128]{};
  if (__builtin_cpu_supports("avx"))
    __asm__ volatile("vmovaps %%ymm0, (%0); vmovapd %%ymm0, (%0); vmovdqa %%ymm0, (%0)" : : "r"(bytes + 16) : "memory");
  if (__builtin_cpu_supports("avx512f"))
    __asm__ volatile("vmovdqa32 %%zmm0, (%0)%{%%k1%}; vmovdqa64 %%zmm0, (%0)" : : "r"(bytes + 16) : "memory");
}
#endif

}  // namespace
}  // namespace wick::test::on_windows
