// Finding the checkpoint in a model's folder.
#pragma once

#include <wick/io/source.hpp>
#include <wick/platform/folder.hpp>

namespace wick::detail::io {

/// Of a folder: the file that `from_pretrained` would read, and failing that the only index, or else the only
/// checkpoint. Any other path is given back.
inline std::string checkpoint_at(const std::string& path) {
  NameMap<std::string> names;
  if (list_folder(path, names) != 0) return path;  // Opening it as a file will say what is wrong.
  const auto inside = [&path](std::string_view name) { return joined(path, path.ends_with('/') ? "" : "/", name); };
  for (const char* stem :
       {"model.safetensors", "diffusion_pytorch_model.safetensors", "pytorch_model.bin", "diffusion_pytorch_model.bin"})
    for (const char* suffix : {"", ".index.json"})
      if (const std::string name = joined(stem, suffix); names.contains(name)) return inside(name);

  List<std::string_view> found;
  const auto collect = [&](std::initializer_list<const char*> suffixes) {
    for (const auto& entry : names)
      for (const char* suffix : suffixes)
        if (!entry.name.starts_with('.') && entry.name.ends_with(suffix)) found.push_back(entry.name);
  };
  collect({".index.json"});
  if (found.empty()) collect({".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".npz"});
  if (found.empty()) raise(path, ": this directory has no model.safetensors, pytorch_model.bin or other checkpoint");
  if (found.size() > 1)
    raise(path, ": this directory has ", found.size(), " checkpoints, such as ", found[0], " and ", found[1],
          "; pass the path of one");
  return inside(found[0]);
}

}  // namespace wick::detail::io
