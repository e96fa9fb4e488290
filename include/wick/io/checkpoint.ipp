// The definitions of checkpoint.hpp, and the one place that hands a file to the reader of its format.
#pragma once

#include <utility>

#include <wick/io/checkpoint.hpp>
#include <wick/io/format.hpp>
#include <wick/io/safetensors.hpp>

namespace wick {
namespace detail::io {

inline Contents read_checkpoint(const std::shared_ptr<const Source>& source) {
  const Format format = format_of(*source);
  if (format == Format::safetensors) return safetensors::read_contents(source);
  refuse(*source, format, "a safetensors checkpoint");
}

}  // namespace detail::io

WICK_DECL Checkpoint::Checkpoint(detail::io::Contents contents)
    : contents_{std::make_shared<const detail::io::Contents>(std::move(contents))} {}

WICK_DECL Checkpoint Checkpoint::open(const detail::FilePath& path) {
  return Checkpoint{detail::io::read_checkpoint(std::make_shared<const detail::io::Source>(path))};
}

WICK_DECL Checkpoint Checkpoint::from_bytes(const void* data, std::size_t size) {
  if (data == nullptr && size != 0) detail::raise("Checkpoint::from_bytes: the data is null, but the size is ", size);
  const std::string_view bytes{static_cast<const char*>(data), size};
  return Checkpoint{
      detail::io::read_checkpoint(std::make_shared<const detail::io::Source>("checkpoint in memory", bytes))};
}

WICK_DECL std::vector<std::string> Checkpoint::names() const {
  std::vector<std::string> result;
  result.reserve(contents_->tensors.size());
  for (const auto& [name, stored] : contents_->tensors) result.push_back(name);
  return result;
}

WICK_DECL Tensor Checkpoint::operator[](std::string_view name) const {
  const auto found = contents_->tensors.find(name);
  if (found == contents_->tensors.end())
    contents_->source->fail("no tensor is named ", name, "; names() lists the ", contents_->tensors.size(), " here");
  return detail::io::read_tensor(found->second, name);
}

}  // namespace wick
