// What the program from import_headers calls.
#pragma once

#include <iostream>

#include <unistd.h>

#include "import/comparison.hpp"

namespace comparison {

/// Loads the model's checkpoint into the struct that `to_cpp` made of it, and returns 1 if a result is wrong.
template <class M, std::size_t Inputs>
int check_generated(const auto& request, const std::filesystem::path& model) {
  const Case each{model.parent_path()};
  const auto scratch = std::filesystem::temp_directory_path() / ("wick-generated-" + std::to_string(::getpid()));
  std::string difference;
  try {
    M net;
    wick::save_weights(each.open(model), scratch);
    wick::load_weights(net, scratch);
    difference = each.saved_difference(wick::compile(net, request), scratch);
    difference += each.difference([&](const Tensors& inputs) {
      const auto results = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
        return net(inputs[Index]...);
      }(std::make_index_sequence<Inputs>{});
      if constexpr (std::is_same_v<decltype(results), const wick::Tensor>) return Tensors{results};
      else return Tensors(results.begin(), results.end());
    });
  } catch (const wick::Error& error) {
    difference = error.what();
  }
  std::filesystem::remove(scratch);
  if (!difference.empty()) std::cout << "FAILED " << model << ": " << difference << '\n';
  return difference.empty() ? 0 : 1;
}

}  // namespace comparison
