// What several examples' programs share: reading token ids and numbers, comparing with PyTorch, and reporting errors.
#pragma once

#include <cstdint>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <wick/wick.hpp>

#include "saving.hpp"

namespace examples {

using Ids = std::vector<std::int64_t>;

/// Reads lines of token ids, as tokens.py writes them.
inline std::vector<Ids> read_ids(std::istream& input) {
  std::vector<Ids> lines;
  for (std::string line; std::getline(input, line);) {
    std::istringstream words{line + ' '};  // With the space, only a whole number can reach the end.
    Ids& ids = lines.emplace_back();
    for (std::int64_t id = 0; words >> id;) ids.push_back(id);
    if (ids.empty() || !words.eof())
      throw std::runtime_error{"line " + std::to_string(lines.size()) + " is not token ids; tokens.py makes them"};
  }
  if (lines.empty()) throw std::runtime_error{"there are no token ids on standard input"};
  return lines;
}

inline void print_ids(const Ids& ids) {
  for (std::size_t index = 0; index < ids.size(); ++index) std::cout << (index > 0 ? " " : "") << ids[index];
  std::cout << '\n';
}

/// The number that is the whole of `word`. Throws unless it is from `lowest` to `highest`.
template <class T>
T read_number(const std::string& word, T lowest, T highest) {
  std::istringstream input{word};
  if (T number{}; input >> number && input.eof() && number >= lowest && number <= highest) return number;
  std::ostringstream report;
  report << '"' << word << "\" is not a number from " << lowest << " to " << highest;
  throw std::runtime_error{report.str()};
}

/// Prints how many `answers` equal their label.
inline void print_accuracy(const wick::Tensor& answers, const wick::Tensor& labels, const char* what) {
  const auto right = (answers == labels).sum().item<std::int64_t>();
  std::cout << right << " of " << labels.size(0).value() << ' ' << what << " are right\n";
}

/// Throws unless `actual` is close to PyTorch's result.
inline void compare(const wick::Tensor& actual, const wick::Tensor& expected) {
  std::ostringstream report;
  if (actual.shape() != expected.shape()) {
    report << "the result's shape " << actual.shape() << " differs from PyTorch's " << expected.shape();
    throw std::runtime_error{report.str()};
  }
  const bool close = allclose(actual, expected, /*rtol=*/1e-3, /*atol=*/1e-4);
  report << "the result " << (close ? "matches" : "differs from") << " PyTorch's: the largest difference is "
         << abs(actual - expected).flatten().amax(0);
  if (!close) throw std::runtime_error{report.str()};
  std::clog << report.str() << '\n';
}

inline void compare(const wick::Tensor& actual, const std::string& path) { compare(actual, wick::load_npy(path)); }

/// Throws unless `losses` start with PyTorch's, within 1e-4.
inline void compare_losses(const std::vector<float>& losses, const std::string& path) {
  const wick::Tensor expected = wick::load_npy(path);
  const auto worst = abs(wick::tensor(losses).narrow(0, 0, expected.size(0)) - expected).amax(0).item<float>();
  std::ostringstream report;
  report << "the first " << expected.size(0).value() << " losses " << (worst <= 1e-4f ? "match" : "differ from")
         << " PyTorch's: the largest difference is " << worst;
  if (!(worst <= 1e-4f)) throw std::runtime_error{report.str()};
  std::clog << report.str() << '\n';
}

/// The images to train on, [rows, 64] from 0 to 1, and their labels. `folder` is that of the examples.
inline std::pair<wick::Tensor, wick::Tensor> training_digits(const std::string& folder) {
  const wick::Tensor images = wick::load_npy(folder + "/train_digits/images.npy");
  const wick::Tensor labels = wick::load_npy(folder + "/train_digits/labels.npy").to(wick::DType::i64);
  return {images.reshape({labels.size(0), 64}).to(wick::DType::f32) / 16, labels};
}

/// A program's `main`: prints the usage unless there are `fewest` to `most` arguments, and prints what `body` throws.
inline int run(int argc, char** argv, int fewest, int most, const char* usage,
               void (&body)(const std::vector<std::string>&)) {
  if (argc - 1 < fewest || argc - 1 > most || argv[1][0] == '-') {
    std::cerr << "usage: " << usage;
    return 2;
  }
  try {
    body({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace examples
