#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <random>
#include <string>
#include <system_error>

#include "paths.hpp"

namespace wick::test {

std::filesystem::path source_folder() { return WICK_SOURCE_FOLDER; }
std::filesystem::path shared_folder() { return WICK_SHARED_FOLDER; }
bool has_shared_folder() { return !shared_folder().empty(); }

TemporaryFolder::TemporaryFolder() {
#ifdef _WIN32
  do path_ = std::filesystem::temp_directory_path() / ("wick-" + std::to_string(std::random_device{}()));
  while (!std::filesystem::create_directory(path_));
#else
  std::string name = std::filesystem::temp_directory_path() / "wick-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error{errno, std::generic_category(), name};
  path_ = name;
#endif
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  std::filesystem::path path = path_ / name;
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::binary);
  file << bytes << std::flush;
  return path;
}

}  // namespace wick::test
