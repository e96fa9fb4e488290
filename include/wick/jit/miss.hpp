// What follows from a call that fits none of the paths so far: the sizes to trace it for, and the cause to give.
#pragma once

#include <bit>

#include <wick/jit/path.hpp>

namespace wick::detail::jit {

using PathList = std::vector<std::unique_ptr<Path>>;

inline i64 bound_for(i64 size) {
  return std::max<i64>(16, static_cast<i64>(std::bit_ceil(2 * static_cast<std::uint64_t>(size))));
}

/// Each size that differs from an earlier path's becomes dynamic, with room to grow.
inline Signature generalised(const PathList& paths, const Signature& exact) {
  Signature result = exact;
  for (const std::unique_ptr<Path>& path : paths) {
    if (path->signature.key != exact.key) continue;
    for (std::size_t index = 0; index < exact.inputs.size(); ++index) {
      const Type& earlier = path->signature.inputs[index];
      Type& type = result.inputs[index];
      for (int dim = 0; dim < type.shape.rank; ++dim) {
        const i64 size = exact.inputs[index].shape[dim];
        const bool was_dynamic = earlier.label(dim) != Type::fixed;
        if (size < least_dynamic_size || (!was_dynamic && earlier.shape[dim] == size)) continue;
        const i64 bound = was_dynamic && size <= earlier.shape[dim] ? earlier.shape[dim] : bound_for(size);
        type.shape[dim] = std::max(type.shape[dim], bound);
        type.set_label(dim, Type::unnamed);
      }
    }
  }
  return result;
}

/// Why a call fits no path, going by the one that came closest.
inline std::string miss_of_closest(const PathList& paths, const Signature& call, const Observation& seen) {
  if (paths.empty()) return "the first call";
  const Path* closest = paths[0].get();
  const auto nearness = [&](const Path& path) {
    return (path.signature.key == call.key) + path.signature.admits(seen);
  };
  for (const std::unique_ptr<Path>& path : paths)
    if (nearness(*path) > nearness(*closest)) closest = path.get();
  if (const Text miss = closest->signature.miss(call); !miss.empty()) return std::string{miss.view()};
  if (const Guard* guard = closest->broken_guard()) return "this no longer holds: " + guard->description;
  return std::string{Text{}.write("C++ reads a value that differs from that of path ", closest->number).view()};
}

}  // namespace wick::detail::jit
