// The checksum of zip archives and of program files.
#pragma once

#include <cstddef>
#include <cstdint>

#include <wick/core/config.hpp>

namespace wick::detail {

struct Crc32Tables {
  /// What a byte adds to the checksum when `row` more bytes follow it.
  std::uint32_t rows[8][256]{};

  // Not constexpr: the tables would add 8 KB to every binary, and they take microseconds to fill.
  WICK_COLD Crc32Tables() {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t remainder = byte;
      for (auto& row : rows) {
        for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xedb88320;
        row[byte] = remainder;
      }
    }
  }
};

/// The CRC-32 of the bytes whose CRC-32 is `crc`, followed by `count` more. That of no bytes is zero.
inline std::uint32_t extend_crc32(std::uint32_t crc, const unsigned char* bytes, std::size_t count) {
  static const Crc32Tables tables;
  const auto& rows = tables.rows;
  crc = ~crc;
  for (; count >= 8; count -= 8, bytes += 8) {
    crc = rows[7][(crc ^ bytes[0]) & 0xff] ^ rows[6][(crc >> 8 ^ bytes[1]) & 0xff] ^
          rows[5][(crc >> 16 ^ bytes[2]) & 0xff] ^ rows[4][crc >> 24 ^ bytes[3]] ^ rows[3][bytes[4]] ^
          rows[2][bytes[5]] ^ rows[1][bytes[6]] ^ rows[0][bytes[7]];
  }
  for (; count > 0; --count) crc = rows[0][(crc ^ *bytes++) & 0xff] ^ crc >> 8;
  return ~crc;
}

}  // namespace wick::detail
