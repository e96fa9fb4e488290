// A tensor that is still in its file. The reader of each format only says where tensors lie; their bytes are read here.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <wick/io/source.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick::detail::io {

struct StoredTensor {
  std::shared_ptr<const Source> source{};
  std::size_t offset = 0;
  Type type{};
  std::endian byte_order = std::endian::little;
  bool column_major = false;
  /// Why wick cannot hold this tensor, if it cannot. That is an error only for whoever asks for it.
  std::string obstacle{};
};

/// What a checkpoint holds, by name.
struct Contents {
  std::shared_ptr<const Source> source;
  std::map<std::string, StoredTensor, std::less<>> tensors;
};

/// Gives `stored` a shape from a file, or an obstacle if no tensor can have that shape.
inline void set_shape(StoredTensor& stored, const std::vector<i64>& sizes) {
  if (std::cmp_greater(sizes.size(), max_rank)) {
    stored.obstacle = "has " + std::to_string(sizes.size()) + " dimensions, and a tensor has at most 8";
    return;
  }
  Shape shape;
  for (const i64 size : sizes) shape[shape.rank++] = size;
  if (is_valid(shape)) stored.type.shape = shape;
  else stored.obstacle = "has more than 2^48 elements";
}

inline void reverse_bytes_of_elements(unsigned char* data, const Type& type) {
  const std::size_t width = size_of(type.dtype);
  for (std::size_t at = 0, end = type.bytes(); at < end; at += width) std::reverse(data + at, data + at + width);
}

inline Ref<Storage> to_row_major(const unsigned char* column_major, const Type& type) {
  Ref<Storage> storage = allocate(type);
  const Shape& shape = type.shape;
  const std::size_t width = size_of(type.dtype);
  // Walking the source in order counts the first index fastest, so its digits come out in the order that a row-major
  // offset is built in.
  for (i64 from = 0, count = shape.numel(); from < count; ++from) {
    i64 to = 0;
    i64 rest = from;
    for (const i64 size : shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::memcpy(storage->data() + static_cast<std::size_t>(to) * width,
                column_major + static_cast<std::size_t>(from) * width, width);
  }
  return storage;
}

/// Reads a tensor, row-major and in this machine's byte order. `name` is for errors.
inline Tensor read_tensor(const StoredTensor& stored, std::string_view name) {
  const Type& type = stored.type;
  if (!stored.obstacle.empty()) stored.source->fail(name, " ", stored.obstacle);
  // A damaged size must not be allocated.
  stored.source->require(stored.offset, type.bytes(), name);
  Ref<Storage> storage = allocate(type);
  unsigned char* data = storage->data();
  stored.source->read(stored.offset, type.bytes(), data, name);

  if (stored.byte_order != std::endian::native) reverse_bytes_of_elements(data, type);
  // To C++, a bool that is neither 0 nor 1 is undefined.
  if (type.dtype == DType::boolean) std::replace_if(data, data + type.bytes(), [](int byte) { return byte > 1; }, 1);
  return make_tensor(type, stored.column_major ? to_row_major(data, type) : storage);
}

}  // namespace wick::detail::io
