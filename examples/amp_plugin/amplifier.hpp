// A .nam file that is ready to play, and the hand-over of such files to the audio thread.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "nam.hpp"

namespace amp {

/// One network, compiled and warmed up on silence. Only its constructor and destructor use the heap.
class Voice {
 public:
  explicit Voice(nam::Capture& capture)
      : model_{capture.compile(longest_block), {.flush_denormals = true}}, warm_{warm_up(capture.warm_up)} {}

  void rewind() noexcept { model_.restore(warm_); }

  /// Plays any number of samples, in place if the host likes. A NaN or an infinity would stay in the state for ever,
  /// so it gives a moment of silence and a fresh start.
  void play(std::span<const float> dry, float* wet) noexcept {
    for (std::size_t start = 0; start < dry.size(); start += longest_block) {
      const std::span<const float> block = dry.subspan(start, std::min<std::size_t>(longest_block, dry.size() - start));
      if (run(block)) {
        std::ranges::copy(model_.output(0).span<float>(), wet + start);
      } else {
        std::fill_n(wet + start, block.size(), 0.f);
        rewind();
      }
    }
  }

 private:
  /// Longer blocks are split, which keeps the activations in the cache.
  static constexpr int longest_block = 256;

  bool run(std::span<const float> block) noexcept {
    const auto is_finite = [](float sample) { return std::isfinite(sample); };
    return std::ranges::all_of(block, is_finite) &&
           model_.invoke({wick::View{block.data(), {1, 1, std::ssize(block)}}}) &&
           std::ranges::all_of(model_.output(0).span<float>(), is_finite);
  }

  wick::Snapshot warm_up(std::int64_t samples) {
    const float silence[longest_block] = {};
    for (; samples > 0; samples -= longest_block)
      if (!run(silence)) throw std::runtime_error{"the network overflows on silence"};
    return model_.snapshot();
  }

  wick::Instance model_;
  wick::Snapshot warm_;
};

/// A file's smallest and largest networks. Both are ready, so the audio thread can switch between them on its own.
class Amplifier {
 public:
  explicit Amplifier(std::string path) : path_{std::move(path)} {
    std::vector<nam::Capture> captures = nam::read(path_);
    sample_rate_ = captures.front().sample_rate;
    try {
      voices_.emplace_back(captures.front());
      if (captures.size() > 1) voices_.emplace_back(captures.back());
    } catch (const std::exception& error) {
      throw std::runtime_error{path_ + ": " + error.what()};
    }
  }

  const std::string& path() const { return path_; }
  double sample_rate() const { return sample_rate_; }

  void rewind() noexcept {
    for (Voice& voice : voices_) voice.rewind();
  }

  void play(std::span<const float> dry, float* wet, bool is_lite) noexcept {
    Voice& voice = is_lite ? voices_.front() : voices_.back();
    // A voice that has been resting still holds the last notes that it played.
    if (std::exchange(last_, &voice) != &voice) voice.rewind();
    voice.play(dry, wet);
  }

 private:
  std::string path_;
  double sample_rate_;
  std::list<Voice> voices_;
  const Voice* last_ = nullptr;
};

/// Owns every amplifier, so that the audio thread only borrows, and a message that the host drops leaks nothing.
class Rack {
 public:
  /// Tickets are numbered in the order of loading.
  struct Ticket {
    Amplifier* amplifier = nullptr;
    std::uint64_t number = 0;
  };

  // For any thread but the audio thread.

  Ticket add(Amplifier amplifier) {
    const std::scoped_lock lock{mutex_};
    return {&amplifiers_.emplace_back(std::move(amplifier)), ++added_};
  }
  /// Frees the amplifiers that are older than the one that plays.
  void collect() {
    const std::scoped_lock lock{mutex_};
    for (; freed_ + 1 < number_; ++freed_) amplifiers_.pop_front();
  }
  /// The path of the amplifier that plays, or nothing.
  std::string path() {
    const std::scoped_lock lock{mutex_};
    const Amplifier* const amplifier = playing_;
    return amplifier ? amplifier->path() : "";
  }

  // For the audio thread, or any thread while the audio is stopped.

  Amplifier* playing() const noexcept { return playing_; }
  /// Ignores a ticket that a newer one has overtaken, whose amplifier may be gone.
  void select(const Ticket& ticket) noexcept {
    if (ticket.number < number_) return;
    playing_ = ticket.amplifier;
    number_ = ticket.number;  // From here on, `collect` may free the old one.
  }

 private:
  std::mutex mutex_;
  std::list<Amplifier> amplifiers_;
  std::uint64_t added_ = 0;
  std::uint64_t freed_ = 0;
  std::atomic<Amplifier*> playing_ = nullptr;
  std::atomic<std::uint64_t> number_ = 0;
};

}  // namespace amp
