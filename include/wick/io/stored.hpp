// A tensor that is still in its file. The reader of each format only says where tensors lie; their bytes are read here.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <wick/io/source.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick::detail::io {

/// A view that repeats elements, as `expand` makes, takes more memory than its file. It may have this many.
inline constexpr i64 max_expanded = 1 << 22;

struct StoredTensor {
  std::shared_ptr<const Source> source{};
  std::size_t offset = 0;
  Type type{};
  std::endian byte_order = std::endian::little;
  std::optional<Shape> strides{};  ///< In elements. A row-major tensor has none.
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

/// What a checkpoint holds, by name.
struct Contents {
  std::shared_ptr<const Source> source{};
  std::map<std::string, StoredTensor, std::less<>> tensors{};
  /// Names that were left out of the file because their tensor is in it under another, and that other name.
  std::map<std::string, std::string> aliases{};
  /// The names of the nested dictionaries and lists that hold tensors.
  std::set<std::string, std::less<>> keys{};
  /// The names of whole pickled models, which are not looked into, and their classes.
  std::map<std::string, std::string> models{};
  std::map<std::string, StoredNumber> numbers{};
  /// For each of PyTorch's optimisers, the start of its names and the number of its parameters.
  std::map<std::string, std::size_t> optimizers{};
};

/// Metadata is free text. An entry is an alias only if it names a tensor, and is not one itself.
inline void drop_false_aliases(Contents& contents) {
  std::erase_if(contents.aliases, [&](const auto& alias) {
    return contents.tensors.contains(alias.first) || !contents.tensors.contains(alias.second);
  });
}

[[noreturn]] inline void refuse_model(const Contents& contents, const std::string& name) {
  contents.source->fail(name.empty() ? "the file" : "the entry " + name, " is a whole pickled model, of class ",
                        contents.models.at(name), ", and only its Python code knows what to make of it; save its ",
                        "weights with torch.save(model.state_dict(), path)");
}

inline std::string too_many_dimensions(std::size_t rank) {
  return "has " + std::to_string(rank) + " dimensions, and a tensor has at most 8";
}

inline std::string lacking_type(const std::string& name) { return "has element type " + name + ", which wick lacks"; }

/// Gives `stored` a shape from a file, or an obstacle if no tensor can have that shape.
inline void set_shape(StoredTensor& stored, const std::vector<i64>& sizes) {
  if (std::cmp_greater(sizes.size(), max_rank)) {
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
  if (!stored.strides || shape.numel() == 0) return shape.numel();
  i64 extent = 1;
  for (int dim = 0; dim < shape.rank; ++dim) {
    i64 reach = 0;
    if (__builtin_mul_overflow(shape[dim] - 1, (*stored.strides)[dim], &reach) || reach > max_elements)
      return max_elements + 1;
    extent += reach;
  }
  return extent;
}

/// Gives `stored`, which has its shape, a stride for each dimension. None may be negative.
inline void set_strides(StoredTensor& stored, const std::vector<i64>& strides) {
  const Shape& shape = stored.type.shape;
  Shape steps = shape;
  bool is_row_major = true;
  for (int dim = 0; dim < shape.rank; ++dim) {
    steps[dim] = shape[dim] == 1 ? 0 : strides[static_cast<std::size_t>(dim)];
    is_row_major &= shape[dim] == 1 || steps[dim] == shape.numel(dim + 1, shape.rank);
  }
  if (is_row_major || shape.numel() == 0) return;
  stored.strides = steps;
  if (shape.numel() > std::max(extent_of(stored), max_expanded)) {
    stored.obstacle = "repeats its elements to make " + std::to_string(shape.numel()) + ", and the limit is " +
                      std::to_string(max_expanded) + "; save it after contiguous()";
  }
}

inline void reverse_bytes_of_elements(unsigned char* data, const Type& type) {
  const std::size_t width = size_of(type.dtype);
  for (std::size_t at = 0, end = type.bytes(); at < end; at += width) std::reverse(data + at, data + at + width);
}

/// The elements are in this machine's byte order, and are no bools.
inline void negate_elements(unsigned char* data, const Type& type) {
  const auto negate = [&]<class Bits>(Bits bits) {
    constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
    for (std::size_t at = 0, end = type.bytes(); at < end; at += sizeof bits) {
      std::memcpy(&bits, data + at, sizeof bits);
      bits = static_cast<Bits>(is_integer(type.dtype) ? Bits{0} - bits : bits ^ sign);
      std::memcpy(data + at, &bits, sizeof bits);
    }
  };
  const std::size_t width = size_of(type.dtype);
  if (width == 1) negate(std::uint8_t{});
  else if (width == 2) negate(std::uint16_t{});
  else if (width == 4) negate(std::uint32_t{});
  else negate(std::uint64_t{});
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

inline Ref<Storage> to_row_major(const unsigned char* from, const Type& type, const Shape& strides) {
  Ref<Storage> storage = allocate(type);
  const std::size_t width = size_of(type.dtype);
  const auto copy = width == 1 ? gather<1> : width == 2 ? gather<2> : width == 4 ? gather<4> : gather<8>;
  copy(from, type.shape, strides, 0, storage->data());
  return storage;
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
  if (stored.strides) storage = to_row_major(storage->data(), type, *stored.strides);

  unsigned char* data = storage->data();
  if (stored.byte_order != std::endian::native) reverse_bytes_of_elements(data, type);
  if (stored.is_negated) negate_elements(data, type);
  // To C++, a bool that is neither 0 nor 1 is undefined.
  if (type.dtype == DType::boolean) std::replace_if(data, data + type.bytes(), [](int byte) { return byte > 1; }, 1);
  return make_tensor(type, storage);
}

}  // namespace wick::detail::io
