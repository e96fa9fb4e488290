// Making and reading the files that the loaders' tests use.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <sstream>
#include <string>
#include <vector>

#include <wick/core/error.hpp>

namespace wick::test {

/// The numbers as they lie in memory.
template <class T>
std::string bytes_of(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

inline std::string safetensors_file(const std::string& header, const std::string& data) {
  return bytes_of<std::uint64_t>({header.size()}) + header + data;
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream{path, std::ios::binary}.rdbuf();
  return bytes.str();
}

/// The rows of a tab-separated file, without its heading.
inline std::vector<std::vector<std::string>> read_table(const std::filesystem::path& path) {
  std::vector<std::vector<std::string>> rows;
  std::ifstream file{path};
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    std::istringstream cells{line};
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) rows.back().push_back(cell);
  }
  return rows;
}

/// The message of the `Error` that `action` throws, or nothing if it throws none.
template <class Action>
std::string refusal_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

inline bool mentions(std::string message, std::string words) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
  };
  std::transform(message.begin(), message.end(), message.begin(), lower);
  std::transform(words.begin(), words.end(), words.begin(), lower);
  return message.find(words) != std::string::npos;
}

}  // namespace wick::test

/// Checks that a statement throws an `Error` with these words in it, in either case.
#define CHECK_REFUSED(words, ...)                                                                             \
  do {                                                                                                        \
    const std::string refusal = wick::test::refusal_of([&] { static_cast<void>(__VA_ARGS__); });              \
    CHECK_MESSAGE(wick::test::mentions(refusal, words), "wanted \"", std::string{words}, "\" in: ", refusal); \
  } while (false)
