// The tables of an image while it is being written, and their owner afterwards.
#pragma once

#include <wick/bytecode/image.hpp>
#include <wick/core/hash_index.hpp>
#include <wick/core/type_name.hpp>
#include <wick/platform/storage.hpp>

namespace wick::detail::bytecode {

/// Adds `items` to the end of `table`, and returns where they are.
template <class T, class Items = std::initializer_list<T>>
Range append(List<T>& table, const Items& items) {
  const Range range{static_cast<Index>(table.size()), static_cast<Index>(items.size())};
  table.append(items);
  return range;
}

/// `Image` describes each table.
struct Tables : Shared {
#define WICK_LIST(Record, name) List<Record> name;
  WICK_TABLES(WICK_LIST)
#undef WICK_LIST
  List<char> characters;
  Ref<Shared> original;  ///< For a copy, whatever keeps the blobs of the original alive.

  Tables() = default;
  /// A copy to edit, which shares the blobs' bytes.
  WICK_LAZY explicit Tables(const Image& from) {
    characters.append(from.characters);
#define WICK_COPY(Record, name) name.append(from.name);
    WICK_TABLES(WICK_COPY)
#undef WICK_COPY
  }

  /// Where `text` is in `characters`. Equal texts are stored once.
  Range intern(std::string_view text) {
    const std::uint64_t hash = hash_text(text);
    const auto is_equal = [&](int known) {
      return text == std::string_view{characters.data() + texts_[known].first, texts_[known].count};
    };
    int found = known_texts_.find(hash, is_equal);
    if (found < 0) known_texts_.insert(hash, found = texts_.push(append(characters, text)));
    return texts_[found];
  }

  /// Where `type` is in `types`. Equal types are stored once.
  Index intern(const Type& type) {
    std::uint64_t hash = extend_hash(type.labels, static_cast<i64>(type.dtype));
    for (const i64 size : type.shape) hash = extend_hash(hash, size);
    return index_in(types, known_types_, hash, type, [&](const Type& known) { return known == type; });
  }

  /// Where the bytes of `storage`, which is not null, are in `blobs`. They are shared and not copied, and listed once.
  Index add_blob(const Ref<Storage>& storage) {
    return add_blob({storage->data(), storage->size()}, Ref<Shared>::share(storage.get()));
  }
  Index add_blob(Span<const unsigned char> bytes, const Ref<Shared>& owner) {
    const auto is_same = [&](Span<const unsigned char> known) { return known.size() == bytes.size(); };
    const Index blob = index_in(blobs, known_blobs_, reinterpret_cast<std::uintptr_t>(bytes.data()), bytes, is_same);
    if (blob == blob_owners.size()) blob_owners.push_back(owner);
    return blob;
  }

  /// Lists a class unless it is listed already. Its texts are interned.
  void add_class(Range name, Span<const Range> fields) {
    const auto same = [](Range a, Range b) { return a.first == b.first && a.count == b.count; };
    for (const Class& known : classes)
      if (same(known.name, name) &&
          ranges::equal(Span{names}.subspan(known.fields.first, known.fields.count), fields, same))
        return;
    classes.push_back({name, append(names, fields)});
  }

  /// Valid until a table changes.
#define WICK_VIEW(Record, name) name,
  Image image() const { return {WICK_TABLES(WICK_VIEW){characters.data(), characters.size()}}; }
#undef WICK_VIEW

 private:
  /// Adds `item` to `table` unless one with that hash `is_same`.
  template <class T, class IsSame>
  static Index index_in(List<T>& table, HashIndex& index, std::uint64_t hash, const T& item, IsSame is_same) {
    const int found = index.find(hash, [&](int known) { return is_same(table[static_cast<Index>(known)]); });
    if (found >= 0) return static_cast<Index>(found);
    index.insert(hash, static_cast<int>(table.size()));
    return append(table, {item}).first;
  }

  Pool<Range> texts_;
  HashIndex known_texts_;
  HashIndex known_types_;
  HashIndex known_blobs_;
};

}  // namespace wick::detail::bytecode
