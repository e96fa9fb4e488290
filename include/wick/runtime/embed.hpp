// A saved program as a C++ header, for a binary that reads no files.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <wick/runtime/program.hpp>

namespace wick {

/// The text of a header that defines these constants in the namespace `name`, which must be an identifier:
///
///   file            the bytes of a saved program, aligned for `Program::from_bytes`
///   operators       its `Selection`, for `only`
///   program_bytes   enough `LoadOptions::memory`, and
///   instance_bytes  enough `Instance::Options::memory`, for one thread and the portable instruction set
///
/// It loads the file with `options` to learn these, and fails if that does. The sizes hold for a load with the same
/// options, by this version of wick, on a CPU whose pointers are no wider than this one's. Allocates.
WICK_DECL Result<std::string> to_header(std::span<const unsigned char> file, std::string_view name,
                                        const Program::LoadOptions& options = {});

}  // namespace wick
