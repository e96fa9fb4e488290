// Where tests find their files, and where they may write.
#pragma once

#include <filesystem>
#include <string_view>

namespace wick::test {

/// The top of the source tree.
std::filesystem::path source_folder();

/// The folder with `models/` and `checkpoints/`, from Meson's `shared` option. Empty if it was not given.
std::filesystem::path shared_folder();

/// For tests that read the shared folder: `TEST_CASE("..." * doctest::skip(!has_shared_folder()))`.
/// Those that run a large model also take `* doctest::test_suite("models")`, which the sanitizer build leaves out.
bool has_shared_folder();

/// A new, empty folder that is removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

  /// Writes a file in the folder and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace wick::test
