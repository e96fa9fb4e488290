#pragma once

#include <cstdio>
#include <vector>

#include <wick/core/host.hpp>
#include <wick/tensor/log.hpp>

namespace wick::detail {

class HeldLines final : public PendingLines {
 public:
  struct Entry {
    const Sink* sink = nullptr;
    std::string_view pattern;  ///< In the program, which outlives the call.
    Pool<Tensor> values{};
  };
  std::vector<Entry> entries;

  void write() override {
    for (; written_ < entries.size(); ++written_)
      entries[written_].sink->write(render(entries[written_].pattern, entries[written_].values));
  }

  Status deliver() noexcept override {
    const Status status = without_exceptions([this] {
      write();
      return Status{};
    });
    return status ? status : Status::failure(entries[written_].sink->name, ": the sink failed: ", status.message());
  }

 private:
  std::size_t written_ = 0;
};

WICK_DECL bool hold_line(Ref<PendingLines>& lines, const Sink& sink, std::string_view pattern,
                         std::span<const View> values) noexcept {
  WICK_TRY {
    if (!lines) lines = Ref<PendingLines>{new HeldLines};
    HeldLines::Entry entry{&sink, pattern};
    for (const View& value : values) entry.values.push(make_tensor(value));
    static_cast<HeldLines&>(*lines).entries.push_back(std::move(entry));
    return true;
  }
  WICK_CATCH_ALL { return false; }
}

WICK_DECL void StandardOutput::operator()(std::string_view line) const {
  // One write, so that the lines of two threads do not mix.
  const std::string whole = std::string{line} + '\n';
  static_cast<void>(std::fwrite(whole.data(), 1, whole.size(), stdout));
}

}  // namespace wick::detail
