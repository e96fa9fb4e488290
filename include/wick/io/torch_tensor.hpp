// How PyTorch pickles a tensor: as a call that would rebuild it from a storage, an offset, sizes and strides.
#pragma once

#include <wick/io/pickle.hpp>
#include <wick/io/stored.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::torch {

using pickle::Value;

/// The class of a storage is its name with `Storage` after it.
struct StorageClass {
  char name[14];
  std::size_t width;
};

/// The first are in the order of `DType`. wick lacks the rest, and needs their widths to step over them.
inline constexpr StorageClass storage_classes[] = {
    {"Float", 4},  {"Double", 8},   {"Int", 4},      {"Long", 8},         {"Byte", 1},           {"Bool", 1},
    {"Half", 2},   {"BFloat16", 2}, {"Char", 1},     {"Short", 2},        {"QInt8", 1},          {"QUInt8", 1},
    {"QInt32", 4}, {"QUInt4x2", 1}, {"QUInt2x4", 1}, {"ComplexFloat", 8}, {"ComplexDouble", 16}, {"Untyped", 1}};

/// A row of elements outside the pickle, which any number of tensors may view.
struct StorageId {
  std::string_view key;
  const StorageClass* element = nullptr;  ///< Null if the class is unknown.
  i64 count = 0;
  i64 start = 0;  ///< Before PyTorch 0.4, a storage could be the end of another.
};

/// Where a file's storages lie.
class Storages {
 public:
  /// Points `stored`, which starts at the whole file, at a storage's first `bytes` bytes, or throws if they are not
  /// there.
  virtual void find(std::string_view key, std::size_t bytes, StoredTensor& stored) = 0;

 protected:
  ~Storages() = default;
};

inline bool is_size(const Value& value) {
  return value.kind == Value::Kind::integer && value.number >= 0 && value.number <= max_elements;
}

/// Reads `("storage", class, key, device, count[, view])`. The device makes no difference to the bytes.
inline std::optional<StorageId> storage_id(const Value& value) {
  if (value.kind != Value::Kind::persistent) return std::nullopt;
  const List<Value*>& fields = value.first->items;
  if (fields.size() < 5 || !fields[0]->is_text("storage") || fields[1]->kind != Value::Kind::global ||
      fields[2]->kind != Value::Kind::text || !is_size(*fields[4]))
    return std::nullopt;

  StorageId id{fields[2]->text, nullptr, fields[4]->number};
  if (const std::string_view module = fields[1]->first->text; module == "torch" || module.starts_with("torch.")) {
    const std::string_view name = fields[1]->second->text;
    for (const StorageClass& known : storage_classes)
      if (name.starts_with(known.name) && name.substr(std::strlen(known.name)) == "Storage") id.element = &known;
  }
  if (fields.size() > 5 && fields[5]->kind != Value::Kind::inert) {
    const List<Value*>& view = fields[5]->items;
    if (view.size() != 3 || !is_size(*view[1])) return std::nullopt;
    id.start = view[1]->number;
  }
  return id;
}

inline bool is_shape(const Value& value) {
  return value.kind == Value::Kind::sequence &&
         ranges::all_of(value.items, [](const Value* item) { return is_size(*item); });
}

inline List<i64> numbers_of(const Value& sequence) {
  List<i64> numbers;
  for (const Value* item : sequence.items) numbers.push_back(item->number);
  return numbers;
}

/// A tensor's flags are a dictionary, which torch.jit.save wraps in a call. `conj` means nothing for real elements, and
/// the others belong to a device.
inline bool has_negative_flag(const Value& flags) {
  const bool is_wrapped = flags.kind == Value::Kind::call &&
                          flags.first->is_global("torch.jit._pickle", "restore_type_tag") &&
                          !flags.second->items.empty();
  // PyTorch only asks whether the key is there.
  return (is_wrapped ? *flags.second->items[0] : flags).find("neg") != nullptr;
}

/// The tensor that `_rebuild_tensor_v2(storage, offset, sizes, strides, requires_grad, hooks, flags)` would give. The
/// first version has only four arguments.
inline void rebuild_tensor(const Source& source, std::string_view name, const List<Value*>& arguments,
                           Storages& storages, StoredTensor& stored) {
  const auto unreadable = [&](std::string_view why) { stored.obstacle = why; };
  if (arguments.size() < 4) source.fail("damaged pickle: ", name, " lacks a storage, an offset, sizes or strides");
  const Value& sizes = *arguments[2];
  const Value& strides = *arguments[3];
  if (sizes.items.size() > max_rank) return unreadable(too_many_dimensions(sizes.items.size()));
  const std::optional<StorageId> id = storage_id(*arguments[0]);
  if (!id || !is_size(*arguments[1]) || sizes.items.size() != strides.items.size() || !is_shape(sizes) ||
      !is_shape(strides))
    source.fail("damaged pickle: the storage, offset, sizes or strides of ", name, " are not valid");

  if (!id->element) return unreadable("has a storage of a class that wick does not know");
  const std::ptrdiff_t index = id->element - storage_classes;
  if (index >= dtype_count) return unreadable(lacking_type(id->element->name));
  const bool is_negated = arguments.size() > 6 && has_negative_flag(*arguments[6]);
  if (is_negated && static_cast<DType>(index) == DType::boolean) return unreadable("is the negative of bools");

  const std::size_t width = id->element->width;
  storages.find(id->key, static_cast<std::size_t>(id->count) * width, stored);
  stored.type.dtype = static_cast<DType>(index);
  stored.is_negated = is_negated;
  set_shape(stored, numbers_of(sizes));
  if (!stored.obstacle.empty() || stored.type.shape.numel() == 0) return;
  set_strides(stored, numbers_of(strides));
  const i64 start = id->start + arguments[1]->number;
  if (extent_of(stored) > id->count - start)
    source.fail("damaged pickle: ", name, " reaches beyond the ", id->count, " elements of its storage");
  stored.offset += static_cast<std::size_t>(start) * width;
}

}  // namespace wick::detail::io::torch
WICK_END_COMPACT
