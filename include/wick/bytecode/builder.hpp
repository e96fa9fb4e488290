// The tables of an image while it is being written, and their owner afterwards.
#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <wick/bytecode/image.hpp>
#include <wick/platform/storage.hpp>

namespace wick::detail::bytecode {

/// Adds `items` to the end of `table`, and returns where they are.
template <class T, class Items = std::initializer_list<T>>
Range append(std::vector<T>& table, const Items& items) {
  const Range range{static_cast<Index>(table.size()), static_cast<Index>(std::size(items))};
  table.insert(table.end(), std::begin(items), std::end(items));
  return range;
}

/// `Image` describes each table.
struct Tables : Shared {
  std::vector<Function> functions;
  std::vector<Instruction> instructions;
  std::vector<OperatorEntry> operators;
  std::vector<Constant> constants;
  std::vector<Member> members;
  std::vector<Port> ports;
  std::vector<Type> types;
  std::vector<Index> indices;
  std::vector<i64> attributes;
  std::vector<Range> names;
  std::vector<Frame> frames;
  std::vector<Origin> origins;
  std::vector<Class> classes;
  std::vector<MethodCall> calls;
  std::vector<std::span<const unsigned char>> blobs;
  std::vector<char> characters;
  std::vector<Ref<Shared>> blob_owners;

  /// Where `text` is in `characters`. Equal texts are stored once.
  Range intern(std::string_view text) {
    const auto [entry, is_new] = known_texts_.try_emplace(std::string{text});
    if (is_new) entry->second = append(characters, entry->first);
    return entry->second;
  }

  /// Where `type` is in `types`. Equal types are stored once.
  Index intern(const Type& type) {
    const auto [entry, is_new] = known_types_.try_emplace(type, static_cast<Index>(types.size()));
    if (is_new) types.push_back(type);
    return entry->second;
  }

  /// Where the bytes of `storage`, which is not null, are in `blobs`. They are shared and not copied, and listed once.
  Index add_blob(const Ref<Storage>& storage) {
    return add_blob({storage->data(), storage->size()}, Ref<Shared>::share(storage.get()));
  }
  Index add_blob(std::span<const unsigned char> bytes, const Ref<Shared>& owner) {
    const auto [entry, is_new] =
        known_blobs_.try_emplace({bytes.data(), bytes.size()}, static_cast<Index>(blobs.size()));
    if (is_new) {
      blobs.push_back(bytes);
      blob_owners.push_back(owner);
    }
    return entry->second;
  }

  /// Lists a class unless it is listed already. Its texts are interned.
  void add_class(Range name, std::span<const Range> fields) {
    const auto same = [](Range a, Range b) { return a.first == b.first && a.count == b.count; };
    for (const Class& known : classes)
      if (same(known.name, name) &&
          std::ranges::equal(std::span{names}.subspan(known.fields.first, known.fields.count), fields, same))
        return;
    classes.push_back({name, append(names, fields)});
  }

  /// Valid until a table changes.
  Image image() const {
    return {
        functions,  instructions, operators, constants, members, ports, types, indices,
        attributes, names,        frames,    origins,   classes, calls, blobs, {characters.data(), characters.size()},
        blob_owners};
  }

 private:
  struct TypeHash {
    std::size_t operator()(const Type& type) const {
      constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
      std::uint64_t hash = type.labels * odd + static_cast<std::uint64_t>(type.dtype) + 1;
      for (const i64 size : type.shape) hash = hash * odd + static_cast<std::uint64_t>(size);
      return static_cast<std::size_t>(hash ^ hash >> 32);
    }
  };

  std::unordered_map<std::string, Range> known_texts_;
  std::unordered_map<Type, Index, TypeHash> known_types_;
  std::map<std::pair<const void*, std::size_t>, Index> known_blobs_;
};

}  // namespace wick::detail::bytecode
