// The checksum of zip archives and of program files.
#pragma once

#include <cstddef>
#include <cstdint>

#include <wick/core/config.hpp>

namespace wick::detail {

inline std::uint32_t crc32_of_byte(std::uint32_t remainder) {
  for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ ((0 - (remainder & 1)) & 0xedb88320);
  return remainder;
}

/// Takes eight bytes a step. Its tables fill in microseconds, so neither the binary nor a global holds their 8 KB.
[[gnu::noinline]] inline std::uint32_t crc32_of_words(std::uint32_t crc, const unsigned char* bytes,
                                                      std::size_t words) {
  // What a byte adds to the checksum when `row` more bytes follow it.
  std::uint32_t rows[8][256];
  for (std::uint32_t byte = 0; byte < 256; ++byte) rows[0][byte] = crc32_of_byte(byte);
  for (std::size_t row = 1; row < 8; ++row)
    for (std::size_t byte = 0; byte < 256; ++byte)
      rows[row][byte] = rows[0][rows[row - 1][byte] & 0xff] ^ rows[row - 1][byte] >> 8;
  for (; words > 0; --words, bytes += 8) {
    crc = rows[7][(crc ^ bytes[0]) & 0xff] ^ rows[6][(crc >> 8 ^ bytes[1]) & 0xff] ^
          rows[5][(crc >> 16 ^ bytes[2]) & 0xff] ^ rows[4][crc >> 24 ^ bytes[3]] ^ rows[3][bytes[4]] ^
          rows[2][bytes[5]] ^ rows[1][bytes[6]] ^ rows[0][bytes[7]];
  }
  return crc;
}

/// The CRC-32 of the bytes whose CRC-32 is `crc`, followed by `count` more. That of no bytes is zero.
inline std::uint32_t extend_crc32(std::uint32_t crc, const unsigned char* bytes, std::size_t count) {
  // A small device has no stack to spare for the tables.
  const std::size_t words = sizeof(void*) >= 8 && count >= 512 ? count / 8 : 0;
  crc = words > 0 ? crc32_of_words(~crc, bytes, words) : ~crc;
  for (std::size_t at = 8 * words; at < count; ++at) crc = crc32_of_byte(crc ^ bytes[at]);
  return ~crc;
}

}  // namespace wick::detail
