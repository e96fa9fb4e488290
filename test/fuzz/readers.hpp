// Fuzz targets for the readers of checkpoints. Each takes any bytes, and says whether it read a tensor from them.
// Anything but an answer is a fault: a sanitizer's report, a hang, a huge allocation, an exception other than `Error`.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <wick/io/npy_header.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/io/torch.hpp>

namespace wick::test::fuzz {

namespace io = detail::io;

inline detail::Ref<io::Source> source_of(std::string_view bytes) {
  return detail::Ref<io::Source>{new io::Source{"input", bytes}};
}

/// Reads the first tensors of what `open` finds in `bytes`. A small file may name one large view many times, which is
/// only slow.
template <class Open>
bool reads_a_tensor(std::string_view bytes, const Open& open) {
  bool has_read = false;
  try {
    io::Contents contents;
    contents.source = source_of(bytes);
    open(contents);
    std::int64_t elements = 0;
    for (const auto& [name, stored] : contents.tensors) {
      if (!stored.obstacle.empty()) continue;
      elements += io::read_tensor(stored, name).shape().numel();
      has_read = true;
      if (elements > io::max_expanded) break;
    }
  } catch (const Error&) {
    return has_read;
  }
  return has_read;
}

/// Gives each stored entry its right checksum, and each compressed one zero, which stands for none.
inline std::string with_zip_checksums(std::string bytes) {
  const auto field = [&](std::size_t at, std::size_t width) {
    return static_cast<std::size_t>(io::little_endian(std::string_view{bytes}.substr(at, width)));
  };
  constexpr std::size_t record_size = 46;
  constexpr std::size_t header_size = 30;
  for (std::size_t at = bytes.find("PK\1\2"); at != std::string::npos && at + record_size <= bytes.size();
       at = bytes.find("PK\1\2", at + record_size)) {
    std::uint32_t crc = 0;
    const std::size_t header = field(at + 42, 4);
    if (field(at + 10, 2) == io::zip::stored_method && header + header_size <= bytes.size()) {
      const std::size_t start = header + header_size + field(header + 26, 2) + field(header + 28, 2);
      if (const std::size_t size = field(at + 24, 4); start + size <= bytes.size())
        crc = detail::extend_crc32(0, reinterpret_cast<const unsigned char*>(bytes.data()) + start, size);
    }
    for (std::size_t i = 0; i < 4; ++i) bytes[at + 16 + i] = static_cast<char>(crc >> (8 * i));
  }
  return bytes;
}

inline bool read_safetensors(std::string_view bytes) { return reads_a_tensor(bytes, io::safetensors::read_contents); }

/// The archives of torch.save and numpy.savez.
inline bool read_zip(std::string_view bytes) {
  return reads_a_tensor(with_zip_checksums(std::string{bytes}), [](io::Contents& contents) {
    io::zip::Archive archive{contents.source};
    const std::string_view pickle_name = io::torch::pickle_in(archive);
    if (pickle_name.empty()) io::npy::read_archive(archive, contents);
    else io::torch::read_archive(archive, pickle_name, contents);
  });
}

/// As a whole file of the old torch.save, and as an archive's `data.pkl`, whose storages all hold the same bytes.
inline bool read_pickle(std::string_view bytes) {
  struct OneStorage final : io::torch::Storages {
    detail::Ref<io::Source> storage = source_of(std::string(1024, '\2'));

    void find(std::string_view /*key*/, std::size_t size, io::StoredTensor& stored) override {
      storage->require(0, size, "the storage");
      stored.source = storage;
    }
  } storages;
  return reads_a_tensor(bytes, io::torch::read_legacy) || reads_a_tensor(bytes, [&](io::Contents& contents) {
           io::pickle::Reader reader{*contents.source};
           io::torch::Walk{contents, storages}.run(reader.read());
         });
}

inline bool read_npy(std::string_view bytes) {
  return reads_a_tensor(bytes, [](io::Contents& contents) {
    if (const io::Format format = io::format_of(*contents.source); format != io::Format::npy)
      io::refuse(*contents.source, format, "a NumPy .npy file");
    io::npy::read_header(contents.source, contents.tensors["the array"]);
  });
}

}  // namespace wick::test::fuzz
