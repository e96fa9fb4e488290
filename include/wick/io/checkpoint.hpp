// A file of named tensors.
#pragma once

#include <string>
#include <vector>

#include <wick/core/spec.hpp>
#include <wick/platform/path.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick {

class Checkpoint;

namespace detail::io {

struct Contents;
class Source;
WICK_DECL const Contents& contents_of(const Checkpoint& checkpoint);

}  // namespace detail::io

/// An open checkpoint. Opening checks its structure, and each tensor is read when it is asked for. Copies share the
/// open file, and any thread may use them. Every failure is an `Error` that starts with the file's name.
class Checkpoint {
 public:
  /// Opens a safetensors file, what torch.save or torch.jit.save wrote, an .npz file, the index of a sharded
  /// checkpoint, or a model's folder. The format is told by content and not by name. Nothing in the file is executed.
  WICK_DECL static Checkpoint open(const detail::FilePath& path);
  /// The same for a file's bytes, which are copied. An index needs its folder, so it cannot be read this way.
  WICK_DECL static Checkpoint from_bytes(const void* data, std::size_t size);

  // There is no move, so that no checkpoint is ever left empty.
  Checkpoint(const Checkpoint&) = default;
  Checkpoint& operator=(const Checkpoint&) = default;

  /// The names of the tensors, sorted. Those in nested dictionaries are joined with dots: `model.fc1.weight`.
  WICK_LAZY_DECL std::vector<std::string> names() const;
  /// A tensor's element type and shape, without reading it.
  WICK_DECL Spec spec(std::string_view name) const;
  /// Reads a tensor, with the element type that it has in the file. The result owns its data.
  WICK_DECL Tensor operator[](std::string_view name) const;

 private:
  friend const detail::io::Contents& detail::io::contents_of(const Checkpoint& checkpoint);

  /// An index needs a `folder`.
  WICK_DECL Checkpoint(detail::io::Source* fresh, const std::string_view* folder);

  detail::Ref<detail::Shared> contents_;
};

}  // namespace wick
