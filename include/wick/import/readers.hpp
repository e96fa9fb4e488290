// One reader for each format.
#pragma once

#include <wick/import/model.hpp>
#include <wick/io/zip.hpp>

namespace wick::detail::importer {

/// `folder` is the one in the archive that holds everything, with its slash.
WICK_DECL Model read_exported_program(io::zip::Archive& archive, std::string_view folder, const ImportOptions& options);
WICK_DECL Model read_mobile(io::zip::Archive& archive, std::string_view folder);

/// Without its `path`, a model can have no external data.
WICK_DECL Model read_onnx(const Ref<io::Source>& source, const std::string* path);

}  // namespace wick::detail::importer
