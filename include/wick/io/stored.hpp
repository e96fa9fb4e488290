// A tensor that is still in its file. The reader of each format only says where tensors lie; their bytes are read here.
#pragma once

#include <wick/core/name_map.hpp>
#include <wick/io/source.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick::detail::io {

/// A view that repeats elements, as `expand` makes, takes more memory than its file. It may have this many.
inline constexpr i64 max_expanded = 1 << 22;

struct StoredTensor {
  Ref<Source> source{};
  std::size_t offset = 0;
  Type type{};
  bool is_big_endian = false;
  Shape strides{};  ///< In elements. Those of a row-major tensor are left at rank 0.
  /// Why wick cannot hold this tensor, if it cannot. That is an error only for whoever asks for it.
  std::string obstacle{};
  bool is_negated = false;   ///< The file holds the negative of each element.
  std::size_t position = 0;  ///< Among the tensors of a pickle, in the order in which they were saved.
};

/// A number that a file holds beside its tensors: an attribute, or an optimiser's option.
struct StoredNumber {
  Number value{};
  std::string obstacle{};
};

/// Brings elements into this machine's byte order, and then to what they stand for.
[[gnu::noinline]] inline void decode_elements(unsigned char* data, const StoredTensor& stored) {
  static_assert(std::endian::native == std::endian::little);
  const DType dtype = stored.type.dtype;
  const std::size_t width = size_of(dtype);
  const bool is_reversed = stored.is_big_endian;
  if (!is_reversed && !stored.is_negated && dtype != DType::boolean) return;
  for (const unsigned char* end = data + stored.type.bytes(); data != end; data += width) {
    std::uint64_t bits = 0;
    for (std::size_t byte = 0; byte < width; ++byte) bits = bits << 8 | data[is_reversed ? byte : width - 1 - byte];
    if (stored.is_negated) bits = is_integer(dtype) ? 0 - bits : bits ^ std::uint64_t{1} << (8 * width - 1);
    // To C++, a bool that is neither 0 nor 1 is undefined.
    if (dtype == DType::boolean) bits = bits != 0 ? 1 : 0;
    for (std::size_t byte = 0; byte < width; ++byte) data[byte] = static_cast<unsigned char>(bits >> 8 * byte);
  }
}

/// Copies dimensions `dim` and up of a strided tensor in row-major order, and returns the end of the copy.
template <std::size_t Width>
unsigned char* gather(const unsigned char* from, const Shape& shape, const Shape& strides, int dim, unsigned char* to) {
  const std::size_t step = static_cast<std::size_t>(strides[dim]) * Width;
  const auto size = static_cast<std::size_t>(shape[dim]);
  if (dim + 1 < shape.rank) {
    for (std::size_t i = 0; i < size; ++i) to = gather<Width>(from + i * step, shape, strides, dim + 1, to);
    return to;
  }
  for (std::size_t i = 0; i < size; ++i) std::memcpy(to + i * Width, from + i * step, Width);
  return to + size * Width;
}

WICK_BEGIN_COMPACT

/// What a checkpoint holds, by name.
struct Contents : Shared {
  Ref<Source> source;
  NameMap<StoredTensor> tensors;
  /// Names that were left out of the file because their tensor is in it under another, and that other name.
  NameMap<std::string> aliases;
  /// The names of the nested dictionaries and lists that hold tensors. The values mean nothing.
  NameMap<std::string> keys;
  /// The names of whole pickled models, which are not looked into, and their classes.
  NameMap<std::string> models;
  NameMap<StoredNumber> numbers;
  /// For each of PyTorch's optimisers, the start of its names and the number of its parameters.
  NameMap<std::size_t> optimizers;
};

/// Metadata is free text. An entry is an alias only if it names a tensor, and is not one itself.
inline void drop_false_aliases(Contents& contents) {
  contents.aliases.erase_if([&](const NameMap<std::string>::Entry& alias) {
    return contents.tensors.contains(alias.name) || !contents.tensors.contains(alias.value);
  });
}

[[noreturn]] inline void refuse_model(const Contents& contents, const std::string& name) {
  contents.source->fail(name.empty() ? "the file" : "the entry ", name, " is a whole pickled model, of class ",
                        *contents.models.find(name), ", and only its Python code knows what to make of it; save its ",
                        "weights with torch.save(model.state_dict(), path)");
}

inline std::string too_many_dimensions(std::size_t rank) {
  return concat("has ", rank, " dimensions, and a tensor has at most ", max_rank);
}

inline std::string lacking_type(std::string_view name) {
  return concat("has element type ", name, ", which wick lacks");
}

/// Gives `stored` a shape from a file, or an obstacle if no tensor can have that shape.
inline void set_shape(StoredTensor& stored, const List<i64>& sizes) {
  if (sizes.size() > max_rank) {
    stored.obstacle = too_many_dimensions(sizes.size());
    return;
  }
  Shape shape;
  for (const i64 size : sizes) shape[shape.rank++] = size;
  if (is_valid(shape)) stored.type.shape = shape;
  else stored.obstacle = "has more than 2^48 elements";
}

/// The number of elements from a tensor's first to its last in the file, or more than `max_elements`.
inline i64 extent_of(const StoredTensor& stored) {
  const Shape& shape = stored.type.shape;
  if (stored.strides.rank == 0 || shape.numel() == 0) return shape.numel();
  i64 extent = 1;
  for (int dim = 0; dim < shape.rank; ++dim) {
    i64 reach = 0;
    if (__builtin_mul_overflow(shape[dim] - 1, stored.strides[dim], &reach) || reach > max_elements)
      return max_elements + 1;
    extent += reach;
  }
  return extent;
}

/// Gives `stored`, which has its shape, a stride for each dimension. None may be negative.
inline void set_strides(StoredTensor& stored, const List<i64>& strides) {
  const Shape& shape = stored.type.shape;
  Shape steps = shape;
  bool is_row_major = true;
  for (int dim = 0; dim < shape.rank; ++dim) {
    steps[dim] = shape[dim] == 1 ? 0 : strides[static_cast<std::size_t>(dim)];
    is_row_major &= shape[dim] == 1 || steps[dim] == shape.numel(dim + 1, shape.rank);
  }
  if (is_row_major || shape.numel() == 0) return;
  stored.strides = steps;
  if (shape.numel() > extent_of(stored) && shape.numel() > max_expanded)
    stored.obstacle = concat("repeats its elements to make ", shape.numel(), ", and the limit is ", max_expanded,
                             "; save it after contiguous()");
}

/// Reads a tensor, row-major and in this machine's byte order. `name` is for errors.
inline Tensor read_tensor(const StoredTensor& stored, std::string_view name) {
  const Type& type = stored.type;
  if (!stored.obstacle.empty()) stored.source->fail(name, " ", stored.obstacle);
  const Type extent{type.dtype, {extent_of(stored)}};
  // A damaged size must not be allocated.
  stored.source->require(stored.offset, extent.bytes(), name);
  Ref<Storage> storage = allocate(extent);
  stored.source->read(stored.offset, extent.bytes(), storage->data(), name);
  stored.source->verify(stored.offset, extent.bytes(), storage->data());
  if (stored.strides.rank != 0) {
    const Ref<Storage> strided = std::exchange(storage, allocate(type));
    const std::size_t width = size_of(type.dtype);
    const auto copy = width == 1 ? gather<1> : width == 2 ? gather<2> : width == 4 ? gather<4> : gather<8>;
    copy(strided->data(), type.shape, stored.strides, 0, storage->data());
  }
  decode_elements(storage->data(), stored);
  return make_tensor(type, storage);
}

inline std::string_view bytes_of(const View& view) {
  return {static_cast<const char*>(view.data()), Type{view.dtype(), view.shape()}.bytes()};
}

WICK_END_COMPACT
}  // namespace wick::detail::io
