// Reading the JSON files of a model's folder.
#pragma once

#include <fstream>
#include <stdexcept>
#include <string>

#include <nlohmann/json.hpp>

namespace chat {

/// Gives `use` the JSON in a file, and puts the file's name in any error.
template <class Use>
void read_json(const std::string& path, const Use& use) {
  try {
    std::ifstream file{path};
    if (!file) throw std::runtime_error{"cannot be opened"};
    use(nlohmann::json::parse(file));
  } catch (const std::exception& error) {
    throw std::runtime_error{path + ": " + error.what()};
  }
}

/// Throws unless `json` has each value of `wanted`, however deep. What is absent counts as null.
inline void require(const nlohmann::json& json, const nlohmann::json& wanted) {
  const nlohmann::json flat = wanted.flatten();
  for (const auto& [path, value] : flat.items()) {
    const nlohmann::json::json_pointer place{path};
    if (const nlohmann::json found = json.contains(place) ? json.at(place) : nlohmann::json{}; found != value)
      throw std::runtime_error{"this example needs " + path.substr(1) + " to be " + value.dump() + ", not " +
                               found.dump().substr(0, 80)};
  }
}

}  // namespace chat
