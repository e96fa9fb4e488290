// A checkpoint in several files, named by a JSON index: {"weight_map": {"fc.weight": "model-00001.safetensors", ...}}.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <wick/io/json.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/io/stored.hpp>

namespace wick::detail::io::shards {

inline constexpr std::size_t max_index = 100'000'000;
inline constexpr std::size_t max_shards = 1000;

/// Reads the shard that has this path from the index's folder.
using ReadShard = std::function<Contents(const std::string& name)>;

/// False for a path that starts at a root or a drive, or that goes up. Links are the business of the folder's owner:
/// Hugging Face's cache is made of them.
inline bool stays_in_folder(const std::string& name) {
  constexpr std::string_view never{"\\:\0", 3};
  return !name.empty() && name[0] != '/' && name.find_first_of(never) == std::string::npos &&
         ('/' + name + '/').find("/../") == std::string::npos;
}

/// Gives the shard of each tensor, and `contents` the metadata, in which an index notes tied weights as a shard does.
inline std::map<std::string, std::string> read_index(Contents& contents) {
  const Source& source = *contents.source;
  if (source.size() > max_index) source.fail("the index has ", source.size(), " bytes, and the limit is ", max_index);
  const std::string text = source.start(max_index);
  JsonReader json{source, text, "index"};
  json.accept("\xef\xbb\xbf");  // The mark that some editors start UTF-8 with.

  std::map<std::string, std::string> shard_of;
  int maps = 0;
  json.object([&](const std::string& key) {
    if (key == "metadata") return safetensors::read_metadata(json, contents);
    if (key != "weight_map") return json.skip();
    if (++maps > 1) json.fail("there is a second weight_map");
    json.object([&](const std::string& name) {
      const std::string shard = json.string();
      if (!stays_in_folder(shard)) json.fail("the shard \"", shard, "\" is not a file within the index's folder");
      if (!shard_of.try_emplace(name, shard).second) json.fail("it names ", name, " twice");
    });
  });
  json.expect_end();
  if (maps == 0) source.fail("this JSON text has no weight_map, so it is not the index of a sharded checkpoint");
  return shard_of;
}

/// The checkpoint holds the tensors that the index lists, whatever others are in the shards.
inline Contents read_contents(const std::shared_ptr<const Source>& source, const ReadShard& read_shard) {
  Contents contents{source};
  const std::map<std::string, std::string> shard_of = read_index(contents);
  std::map<std::string_view, Contents> shards;
  for (const auto& [name, shard] : shard_of) {
    shards.try_emplace(shard);
    if (shards.size() > max_shards) source->fail("the index is beyond the limit of ", max_shards, " shards");
  }
  Text failures;
  for (auto& [name, shard] : shards) {
    try {
      shard = read_shard(std::string{name});
    } catch (const Error& error) {
      failures.write("\n  ", error.what());
    }
  }
  if (!failures.empty()) source->fail("not every shard can be read:", failures);

  for (const auto& [name, shard] : shard_of) {
    const auto& tensors = shards.at(shard).tensors;
    const auto& aliases = shards.at(shard).aliases;
    const auto found = tensors.find(aliases.contains(name) ? aliases.at(name) : name);
    if (found == tensors.end()) source->fail("the index puts ", name, " in ", shard, ", which has no such tensor");
    contents.tensors.emplace(name, found->second);
  }
  for (auto& [name, shard] : shards) {
    contents.aliases.merge(shard.aliases);
    contents.numbers.merge(shard.numbers);
  }
  drop_false_aliases(contents);
  return contents;
}

}  // namespace wick::detail::io::shards
