// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include <wick/io/npy_header.hpp>
#include <wick/io/zip.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::npz {

inline void read_contents(zip::Archive& archive, Contents& contents) {
  constexpr std::string_view suffix = ".npy";
  for (const auto& [name, record] : archive.records()) {
    // macOS adds a shadow of each file to the archives that it makes.
    if (!name.ends_with(suffix) || name.starts_with("__MACOSX/")) continue;
    const Ref<Source> entry = archive.open(name);
    if (!entry->start(sizeof npy_magic).starts_with(npy_magic)) entry->fail("this entry is not a NumPy array");
    npy::read_header(entry, contents.tensors[{name.data(), name.size() - suffix.size()}]);
  }
  if (contents.tensors.empty() && !archive.records().empty()) {
    archive.source()->fail("this zip archive has no data.pkl, as torch.save writes, and no .npy files, as numpy.savez ",
                           "writes; if it holds a checkpoint, unpack it. Its first entry is ",
                           archive.records().begin()->name);
  }
}

}  // namespace wick::detail::io::npz
WICK_END_COMPACT
