// Reading and writing lone arrays.
#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wick/eager/eager.hpp>
#include <wick/io/npy.hpp>
#include <wick/tensor/functions/pointwise.hpp>

#include "support/files.hpp"
#include "support/paths.hpp"

namespace {

using namespace std::string_literals;
using namespace wick::test;
using wick::DType;
using wick::Shape;
using wick::Tensor;

std::string npy_file(const std::string& dictionary, const std::string& data) {
  return "\x93NUMPY\1\0"s + bytes_of({static_cast<std::uint16_t>(dictionary.size())}) + dictionary + data;
}

std::string array_file(const std::string& dtype, const std::string& shape, const std::string& data,
                       const std::string& fortran = "False") {
  return npy_file("{'descr': '" + dtype + "', 'fortran_order': " + fortran + ", 'shape': (" + shape + "), }\n", data);
}

Tensor load(const std::string& bytes) { return wick::load_npy(TemporaryFolder{}.write("x.npy", bytes)); }

std::string elements_of(const Tensor& x) {
  return {static_cast<const char*>(x.view().data()), wick::detail::Type{x.dtype(), x.shape()}.bytes()};
}

}  // namespace

TEST_CASE("save_npy writes the bytes that NumPy wrote") {
  const TemporaryFolder folder;
  for (const char* name : {"seven.npy", "labels.npy", "images.npy"}) {
    const std::filesystem::path original = source_folder() / "examples/digits" / name;
    wick::save_npy(folder.path() / "copy.npy", wick::load_npy(original));
    CHECK((read_file(folder.path() / "copy.npy") == read_file(original)));
  }
}

TEST_CASE("every element type and rank is read, and survives saving") {
  const TemporaryFolder folder;
  const std::pair<const char*, DType> dtypes[] = {{"<f2", DType::f16},    {"<f4", DType::f32}, {"<f8", DType::f64},
                                                  {"<i4", DType::i32},    {"=i8", DType::i64}, {"|u1", DType::u8},
                                                  {"|b1", DType::boolean}};
  const std::pair<const char*, Shape> shapes[] = {
      {"", {}}, {"3,", {3}}, {"0, 3", {0, 3}}, {"2L, 1L", {2, 1}}, {"1,2,1,1,1,1,1,2", {1, 2, 1, 1, 1, 1, 1, 2}}};
  for (const auto& [code, dtype] : dtypes) {
    for (const auto& [sizes, shape] : shapes) {
      std::string data(wick::detail::Type{dtype, shape}.bytes(), '\0');
      for (std::size_t i = 0; i < data.size(); i += 3) data[i] = 1;
      const Tensor read = load(array_file(code, sizes, data));
      wick::save_npy(folder.path() / "x.npy", read);
      for (const Tensor& x : {read, wick::load_npy(folder.path() / "x.npy")}) {
        CHECK(x.dtype() == dtype);
        CHECK(x.shape() == shape);
        CHECK((elements_of(x) == data));
      }
    }
  }
}

TEST_CASE("big-endian and column-major arrays are put in order") {
  const Tensor swapped = load(array_file(">i4", "2,", "\0\0\1\2\xff\xff\xff\xfe"s));
  CHECK(std::ranges::equal(swapped.span<std::int32_t>(), std::vector{258, -2}));
  // numpy.arange(12).reshape(2, 3, 2).ravel(order="F")
  const Tensor turned =
      load(array_file("<i4", "2, 3, 2", bytes_of<std::int32_t>({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}), "True"));
  CHECK(turned.shape() == Shape{2, 3, 2});
  CHECK(std::ranges::equal(turned.span<std::int32_t>(), std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

TEST_CASE("a bad array file is refused with the cause") {
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {safetensors_file("{}", ""), "load_weights"},
      {"PK\3\4\0\0\0\0\0\0"s, "zip archive"},
      {"\x93NUMPY\4\0\0\0"s, "version is 4"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "limit is 65535"},
      {array_file("|O", "2,", ""), "objects"},
      {array_file("<i2", "1,", "ab"), "element type <i2"},
      {array_file("<c8", "0,", ""), "element type <c8"},
      {array_file("", "0,", ""), "element type is empty"},
      {npy_file("{'descr': [('a]', '<f4'), ('b', [('c', '|u1')])], 'fortran_order': False, 'shape': (0,)}", ""),
       "records"},
      {npy_file("{'descr': '<f4', 'shape': ()}", "abcd"), "one fortran_order"},
      {npy_file("{'size': 1}", ""), "key size is unknown"},
      {array_file("<f4", "", "abcd", "Maybe"), "expected False"},
      {array_file("<f4", "-1,", ""), "expected a size"},
      {array_file("<f4", "1,1,1,1,1,1,1,1,1", "abcd"), "9 dimensions"},
      {array_file("<f4", "4294967296, 4294967296", ""), "2^48"},
      {array_file("<f4", "1000000000000,", "abcd"), "truncated"},
      {array_file("<f4", "1,", "abcdefgh"), "4 bytes follow f32[1]"},
  };
  for (const auto& bad : cases) CHECK_REFUSED(bad.second, load(bad.first));
  const std::string whole = array_file("<f4", "2,", bytes_of({1.f, 2.f}));
  for (std::size_t size = 1; size < whole.size(); ++size) CHECK_REFUSED("truncated", load(whole.substr(0, size)));
}

TEST_CASE("save_npy leaves nothing behind when it fails, and keeps links and permissions when it works") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const Tensor x = load(array_file("<f4", "", bytes_of({2.f})));
  const fs::path old = folder.write("old.npy", "precious");
  CHECK_REFUSED("No such file", wick::save_npy(folder.path() / "absent/x.npy", x));
  CHECK_REFUSED("directory", wick::save_npy(folder.path(), x));
  CHECK_REFUSED("bf16", wick::save_npy(old, x.to(DType::bf16)));
  CHECK(read_file(old) == "precious");

  fs::permissions(old, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(old, folder.path() / "link.npy");
  wick::save_npy(folder.path() / "link.npy", x);
  CHECK(wick::load_npy(old).span<float>()[0] == 2.f);
  CHECK((fs::status(old).permissions() == (fs::perms::owner_read | fs::perms::owner_write)));
  CHECK(std::distance(fs::directory_iterator{folder.path()}, fs::directory_iterator{}) == 2);
}

TEST_CASE("the shared arrays give their listed values or errors" * doctest::skip(!has_shared_folder())) {
  const std::filesystem::path folder = shared_folder() / "checkpoints";
  const auto arrays = read_table(folder / "arrays.tsv");
  REQUIRE(!arrays.empty());
  for (const std::vector<std::string>& row : arrays) {
    CAPTURE(row[0]);
    const Tensor x = wick::load_npy(folder / row[0]);
    const char* numpy_names[] = {"float32", "float64", "int32", "int64", "uint8", "bool"};
    CHECK(numpy_names[static_cast<int>(x.dtype())] == row[1]);
    CHECK(std::string{wick::detail::Text{}.write(x.shape()).view()} == row[2]);
    std::istringstream listed{row[3]};
    std::vector<double> expected;
    for (double value = 0; listed >> value;) expected.push_back(value);
    const Tensor values = x.to(DType::f64);
    CHECK(std::ranges::equal(values.span<double>(), expected));
  }
  for (const std::vector<std::string>& row : read_table(folder / "cases.tsv"))
    if (row[0].starts_with("arrays/") && row[2] == "error") CHECK_REFUSED(row[3], wick::load_npy(folder / row[0]));
}
