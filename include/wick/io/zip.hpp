// Zip archives, zip64 included: entries, then a directory of them, then a record that says where the directory is.
#pragma once

#include <wick/core/crc32.hpp>
#include <wick/core/name_map.hpp>
#include <wick/io/inflate.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::zip {

inline constexpr std::size_t max_directory = 32 << 20;
/// Deflate cannot do better, so an entry that claims more is refused before anything is allocated for it.
inline constexpr std::size_t max_ratio = 1032;

inline constexpr std::uint64_t stored_method = 0;
inline constexpr std::uint64_t deflate_method = 8;

/// An entry's line in the directory.
struct Record {
  bool is_encrypted = false;
  std::uint64_t method = stored_method;
  std::uint32_t crc = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint64_t header = 0;  ///< The offset of the entry's own header, which its bytes follow.
  std::uint64_t limit = 0;   ///< The offset of whatever comes next.
  Ref<Source> opened{};
};

/// The bytes of one entry. It keeps the archive's file open.
class Entry final : public Source {
 public:
  Entry(const Ref<Source>& archive, std::string_view name, const Record& record, std::size_t offset,
        const Ref<Inflater>& inflater)
      : Source{concat(archive->name(), ": ", name), static_cast<std::size_t>(record.size)},
        archive_{archive},
        inflater_{inflater},
        packed_{offset, static_cast<std::size_t>(record.packed_size)},
        crc_{record.crc},
        is_deflated_{record.method == deflate_method} {}

  void verify(std::size_t offset, std::size_t count, const unsigned char* bytes) const override {
    // torch.save writes zero when it is told to compute no checksums.
    if (__atomic_load_n(&is_verified_, __ATOMIC_RELAXED) || crc_ == 0) return;
    if (extend(extend_crc32(extend(0, 0, offset), bytes, count), offset + count, size()) != crc_)
      fail("damaged: the bytes do not match their checksum");
    __atomic_store_n(&is_verified_, true, __ATOMIC_RELAXED);
  }

 private:
  void fetch(std::size_t offset, std::size_t count, unsigned char* into, std::string_view what) const override {
    if (is_deflated_) inflater_->read(*this, *archive_, packed_, offset, count, into);
    else archive_->read(packed_.offset + offset, count, into, what);
  }

  std::uint32_t extend(std::uint32_t crc, std::size_t begin, std::size_t end) const {
    for (std::size_t count = 0; begin < end; begin += count) {
      count = std::min(end - begin, std::size_t{1} << 16);
      crc = extend_crc32(crc, reinterpret_cast<const unsigned char*>(text(begin, count, "the entry").data()), count);
    }
    return crc;
  }

  Ref<Source> archive_;
  Ref<Inflater> inflater_;
  Packed packed_;
  std::uint32_t crc_;
  bool is_deflated_;
  mutable bool is_verified_ = false;
};

class Archive {
 public:
  /// Reads the directory.
  explicit Archive(Ref<Source> source) : source_{std::move(source)} {
    const Packed place = find_directory();
    const std::string directory = source_->text(place.offset, place.size, "the zip archive's directory");
    for (std::string_view rest = directory; !rest.empty();) read_record(rest);

    // Entries that share bytes are how a small archive claims to hold terabytes.
    List<Record*> all;
    for (auto& [name, record] : records_) all.push_back(&record);
    const auto is_later = [&](std::size_t a, std::size_t b) { return all[a]->header > all[b]->header; };
    for (std::uint64_t limit = place.offset; const std::size_t next : sorted_positions(all.size(), is_later)) {
      Record* const record = all[next];
      if (record->header >= limit) damaged("its entries overlap, or lie outside it");
      record->limit = std::exchange(limit, record->header);
    }
  }

  const Ref<Source>& source() const { return source_; }
  const NameMap<Record>& records() const { return records_; }

  /// The same name always gives the same source.
  Ref<Source> open(std::string_view name) {
    if (!records_.contains(name)) damaged("it lacks the entry ", name);
    Record& record = records_[name];
    if (record.opened) return record.opened;
    if (record.is_encrypted) source_->fail(name, " is encrypted");
    const bool is_deflated = record.method == deflate_method;
    if (!is_deflated && record.method != stored_method)
      source_->fail(name, " is compressed by method ", record.method, ", and wick reads only deflate");

    const std::string header = source_->text(static_cast<std::size_t>(record.header), 30, "an entry's header");
    if (!header.starts_with("PK\3\4")) damaged(name, " is not where the directory says");
    const std::uint64_t offset = record.header + header.size() + field(header, 26, 2) + field(header, 28, 2);
    if (offset > record.limit || record.packed_size > record.limit - offset) damaged(name, " overlaps what follows it");
    if (!std::in_range<std::size_t>(record.size) ||
        (is_deflated ? record.size / max_ratio > record.packed_size : record.size != record.packed_size))
      damaged(name, " claims to hold ", record.size, " bytes in ", record.packed_size);
    return record.opened = Ref<Source>{new Entry{source_, name, record, static_cast<std::size_t>(offset), inflater_}};
  }

 private:
  template <class... Parts>
  [[noreturn, gnu::always_inline]] void damaged(const Parts&... parts) const {
    source_->fail("damaged zip archive: ", parts...);
  }

  std::string_view part(std::string_view bytes, std::size_t at, std::size_t count) const {
    if (at > bytes.size() || count > bytes.size() - at) damaged("a record ends early");
    return bytes.substr(at, count);
  }

  [[gnu::noinline]] std::uint64_t field(std::string_view bytes, std::size_t at, std::size_t width) const {
    return little_endian(part(bytes, at, width));
  }

  std::size_t length_field(std::string_view bytes, std::size_t at) const {
    return static_cast<std::size_t>(field(bytes, at, 2));
  }

  /// The end record comes last but for a comment of up to 65,535 bytes. In zip64, a locator comes just before it.
  Packed find_directory() const {
    constexpr std::size_t end_size = 22;
    constexpr std::size_t locator_size = 20;
    const std::size_t count = std::min(source_->size(), locator_size + end_size + 65535);
    const std::string tail = source_->text(source_->size() - count, count, "the zip archive's end");
    const std::size_t end = count < end_size ? std::string::npos : tail.rfind("PK\5\6", count - end_size);
    if (end == std::string::npos) source_->fail("truncated: the zip archive's directory, which comes last, is missing");

    std::uint64_t size = field(tail, end + 12, 4);
    std::uint64_t offset = field(tail, end + 16, 4);
    if (end >= locator_size && part(tail, end - locator_size, 4) == "PK\6\7") {
      const std::uint64_t place = field(tail, end - locator_size + 8, 8);
      const std::string end64 = source_->text(static_cast<std::size_t>(place), 56, "the zip64 end record");
      if (!end64.starts_with("PK\6\6")) damaged("the zip64 end record is not where its locator says");
      size = field(end64, 40, 8);
      offset = field(end64, 48, 8);
    }
    if (size > max_directory) damaged("its directory claims ", size, " bytes, and the limit is ", max_directory);
    if (offset > source_->size()) damaged("its directory lies outside it");
    return {static_cast<std::size_t>(offset), static_cast<std::size_t>(size)};
  }

  /// Takes one record off the front of `rest`.
  void read_record(std::string_view& rest) {
    if (!rest.starts_with("PK\1\2")) damaged("its directory holds something other than entries");
    std::string name{part(rest, 46, length_field(rest, 28))};
    const std::string_view extras = part(rest, 46 + name.size(), length_field(rest, 30));
    const std::string_view comment = part(rest, 46 + name.size() + extras.size(), length_field(rest, 32));
    // Some Windows tools write their own separator.
    for (char& letter : name) letter = letter == '\\' ? '/' : letter;
    if (records_.contains(name)) damaged("it has two entries named ", name);
    Record& record = records_[name];
    record.is_encrypted = (field(rest, 8, 2) & 1) != 0;
    record.method = field(rest, 10, 2);
    record.crc = static_cast<std::uint32_t>(field(rest, 16, 4));
    record.packed_size = field(rest, 20, 4);
    record.size = field(rest, 24, 4);
    record.header = field(rest, 42, 4);
    widen(record, extras);
    rest.remove_prefix(46 + name.size() + extras.size() + comment.size());
  }

  /// A 32-bit field of all ones has its value in the extra block whose tag is 1.
  void widen(Record& record, std::string_view extras) const {
    while (extras.size() >= 4 && field(extras, 0, 2) != 1)
      extras.remove_prefix(std::min(extras.size(), 4 + length_field(extras, 2)));
    std::size_t at = 4;
    for (std::uint64_t* value : {&record.size, &record.packed_size, &record.header}) {
      if (*value != 0xffffffff) continue;
      *value = field(extras, at, 8);
      at += 8;
    }
  }

  Ref<Source> source_;
  Ref<Inflater> inflater_{new Inflater};
  NameMap<Record> records_;
};

}  // namespace wick::detail::io::zip
WICK_END_COMPACT
