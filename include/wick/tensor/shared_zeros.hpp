// Tensors of zeros that take next to no memory, for values that may never be read or replaced.
#pragma once

#include <cstdlib>

#include <wick/tensor/elements.hpp>

namespace wick::detail {

/// Its tensors all view one block, whose pages the system need not supply, since nothing writes them.
WICK_LAZY class SharedZeros {
 public:
  /// For tensors of at most `largest` bytes.
  explicit SharedZeros(std::size_t largest) {
    // NOLINTBEGIN(cppcoreguidelines-no-malloc): only calloc gives zeros without writing them.
    if (auto* const bytes = static_cast<unsigned char*>(std::calloc(largest + alignment, 1)))
      block_ = Storage::adopt(bytes, largest + alignment, [](unsigned char* own, std::size_t) { std::free(own); });
    // NOLINTEND(cppcoreguidelines-no-malloc)
    if (!block_) raise("out of memory: ", largest, " bytes of zeros");
  }

  Tensor operator()(const Type& type) const {
    const std::size_t first = (0 - reinterpret_cast<std::uintptr_t>(block_->data())) % alignment;
    return make_tensor(type, block_->alias(first, type.bytes()));
  }

 private:
  Ref<Storage> block_;
};

}  // namespace wick::detail
