// Finding the checkpoint in a model's folder.
#pragma once

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include <wick/core/error.hpp>

namespace wick::detail::io {

/// The file that `from_pretrained` would read. Failing that, the only index, or else the only checkpoint.
inline std::filesystem::path checkpoint_in_folder(const std::filesystem::path& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error}, end; !error && entry != end; entry.increment(error))
    if (std::string name = entry->path().filename().string(); !name.starts_with('.')) names.insert(std::move(name));
  if (error) raise("cannot open \"", folder.string(), "\": ", error.message());

  for (const std::string name :
       {"model.safetensors", "diffusion_pytorch_model.safetensors", "pytorch_model.bin", "diffusion_pytorch_model.bin"})
    for (const char* suffix : {"", ".index.json"})
      if (names.contains(name + suffix)) return folder / (name + suffix);

  const auto ending_in = [&](std::initializer_list<const char*> suffixes) {
    std::vector<std::string> found;
    for (const std::string& name : names)
      if (std::ranges::any_of(suffixes, [&](const char* end) { return name.ends_with(end); })) found.push_back(name);
    return found;
  };
  std::vector<std::string> found = ending_in({".index.json"});
  if (found.empty()) found = ending_in({".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".npz"});
  if (found.empty())
    raise(folder.string(), ": this directory has no model.safetensors, pytorch_model.bin or other checkpoint");
  if (found.size() > 1)
    raise(folder.string(), ": this directory has ", found.size(), " checkpoints, such as ", found[0], " and ", found[1],
          "; pass the path of one");
  return folder / found[0];
}

}  // namespace wick::detail::io
