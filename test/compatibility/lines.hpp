// Reads the text that lies beside the files. README.md describes it.
#pragma once

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <wick/runtime.hpp>

namespace wick::test::compatibility {

struct Stored {
  DType dtype = DType::f32;
  Shape shape{};
  std::vector<unsigned char> bytes{};

  View view() const { return {bytes.data(), dtype, shape}; }

  template <class T>
  void append(T element) {
    bytes.resize(bytes.size() + sizeof element);
    std::memcpy(&bytes[bytes.size() - sizeof element], &element, sizeof element);
  }

  void append_text(const char* word) {
    const std::int64_t integer = std::strtoll(word, nullptr, 10);
    if (dtype == DType::f32) append(std::strtof(word, nullptr));
    else if (dtype == DType::f64) append(std::strtod(word, nullptr));
    else if (dtype == DType::i64) append(integer);
    else if (dtype == DType::i32) append(static_cast<std::int32_t>(integer));
    else if (dtype == DType::f16 || dtype == DType::bf16) append(static_cast<std::uint16_t>(integer));
    else append(static_cast<std::uint8_t>(integer));
  }
};

inline Stored read_tensor(std::istream& words) {
  Stored tensor;
  std::string word;
  words >> word >> tensor.shape.rank;
  int code = 0;
  while (code < detail::dtype_count && word != detail::name_of(static_cast<DType>(code))) ++code;
  if (code == detail::dtype_count) throw std::runtime_error{"there is no dtype " + word};
  tensor.dtype = static_cast<DType>(code);
  for (int dim = 0; dim < tensor.shape.rank; ++dim) words >> tensor.shape[dim];
  std::int64_t count = 0;
  for (; words >> word; ++count) tensor.append_text(word.c_str());
  if (count != tensor.shape.numel()) throw std::runtime_error{"a tensor has the wrong number of elements"};
  return tensor;
}

struct Line {
  std::string verb{};
  std::string name{};  ///< Of a method or a slot.
  Stored tensor{};
  std::string rest{};  ///< What follows the name, if that is no tensor.
};

inline std::vector<Line> read_lines(const std::filesystem::path& path) {
  std::ifstream file{path};
  if (!file) throw std::runtime_error{"cannot read " + path.string()};
  std::vector<Line> lines;
  for (std::string text; std::getline(file, text);) {
    std::istringstream words{text};
    Line& line = lines.emplace_back();
    words >> line.verb;
    const bool is_tensor = line.verb == "in" || line.verb == "out" || line.verb == "constant";
    if (!is_tensor) words >> line.name;
    if (is_tensor || line.verb == "set" || line.verb == "get") line.tensor = read_tensor(words);
    else std::getline(words, line.rest);
  }
  return lines;
}

}  // namespace wick::test::compatibility
