// A checkpoint in several files, named by a JSON index: {"weight_map": {"fc.weight": "model-00001.safetensors", ...}}.
#pragma once

#include <wick/io/safetensors.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::shards {

inline constexpr std::size_t max_index = 100'000'000;
inline constexpr std::size_t max_shards = 1000;

/// False for a path that starts at a root or a drive, or that goes up. Links are the business of the folder's owner:
/// Hugging Face's cache is made of them.
inline bool stays_in_folder(std::string_view name) {
  constexpr std::string_view never{"\\:\0", 3};
  return !name.empty() && name[0] != '/' && name.find_first_of(never) == name.npos &&
         std::string_view{concat('/', name, '/')}.find("/../") == name.npos;
}

/// Gives the shard of each tensor, and `contents` the metadata, in which an index notes tied weights as a shard does.
inline NameMap<std::string> read_index(Contents& contents) {
  const Source& source = *contents.source;
  if (source.size() > max_index) source.fail("the index has ", source.size(), " bytes, and the limit is ", max_index);
  const std::string text = source.start(max_index);
  JsonReader json{source, text, "index"};
  json.accept("\xef\xbb\xbf");  // The mark that some editors start UTF-8 with.

  NameMap<std::string> shard_of;
  int maps = 0;
  for (JsonReader::Members member{json}; member.next();) {
    if (member.is("metadata")) {
      safetensors::read_metadata(json, contents);
    } else if (member.is("weight_map")) {
      if (++maps > 1) json.fail("there is a second weight_map");
      for (JsonReader::Members tensor{json}; tensor.next();) {
        const std::string shard = json.string();
        if (!stays_in_folder(shard)) json.fail("the shard \"", shard, "\" is not a file within the index's folder");
        if (!shard_of.insert(tensor.key, shard)) json.fail("it names ", tensor.key, " twice");
      }
    } else {
      json.skip();
    }
  }
  json.expect_end();
  if (maps == 0) source.fail("this JSON text has no weight_map, so it is not the index of a sharded checkpoint");
  return shard_of;
}

/// The checkpoint holds the tensors that the index lists, whatever others are in the shards. An index in memory has no
/// `folder`.
inline void read_contents(Contents& contents, const std::string_view* folder, void (*read_shard)(Contents&)) {
  const Source* const source = contents.source.get();
  const NameMap<std::string> shard_of = read_index(contents);
  NameMap<Contents> shards;
  for (const auto& [name, shard] : shard_of) {
    shards[shard];
    if (shards.size() > max_shards) source->fail("the index is beyond the limit of ", max_shards, " shards");
  }
  Text failures;
  for (auto& [name, shard] : shards) {
    try {
      if (!folder) raise("an index in memory has no folder to find ", name, " in; use Checkpoint::open");
      shard.source = Ref<Source>{new Source{concat(*folder, name)}};
      read_shard(shard);
    } catch (const Error& error) {
      failures << "\n  " << error.what();
    }
  }
  if (!failures.empty()) source->fail("not every shard can be read:", failures);

  for (const auto& [name, shard] : shard_of) {
    const Contents& part = shards[shard];
    const std::string* kept = part.aliases.find(name);
    const StoredTensor* found = part.tensors.find(kept ? *kept : name);
    if (!found) source->fail("the index puts ", name, " in ", shard, ", which has no such tensor");
    contents.tensors[name] = *found;
  }
  for (const auto& [name, shard] : shards) {
    for (const auto& [alias, kept] : shard.aliases) contents.aliases.insert(alias, kept);
    for (const auto& [attribute, number] : shard.numbers) contents.numbers.insert(attribute, number);
  }
  drop_false_aliases(contents);
}

}  // namespace wick::detail::io::shards
WICK_END_COMPACT
