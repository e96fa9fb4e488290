// Streams a recording through the denoiser, one hop at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>
#include <stdexcept>

#include <sndfile.h>

#include "model.hpp"

namespace gtcrn {

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

inline SoundFile open(const std::string& path, int mode, SF_INFO& info) {
  SoundFile file{sf_open(path.c_str(), mode, &info), sf_close};
  if (!file) throw std::runtime_error{path + ": " + sf_strerror(nullptr)};
  return file;
}

inline SoundFile open_recording(const std::string& path) {
  SF_INFO info{};
  SoundFile file = open(path, SFM_READ, info);
  if (info.samplerate != sample_rate || info.channels != 1) {
    throw std::runtime_error{path + " has " + std::to_string(info.samplerate) + " samples a second in " +
                             std::to_string(info.channels) +
                             " channel(s), and the model needs 16000 in one; convert it, as with `sox in.wav -r 16000 "
                             "-c 1 out.wav`"};
  }
  return file;
}

inline SoundFile create_wav(const std::string& path, int rate = sample_rate) {
  SF_INFO info{};
  info.samplerate = rate;
  info.channels = 1;
  info.format = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
  return open(path, SFM_WRITE, info);
}

/// Writes as many samples as it reads, and returns their count. The recording is reflected at both ends, as by `stft`.
inline sf_count_t denoise(wick::Instance& model, SNDFILE* input, SNDFILE* output) {
  float frame[frame_size]{};
  float* const newer = frame + hop_size;
  const auto read_hop = [&] {
    const sf_count_t count = sf_readf_float(input, newer, hop_size);
    if (sf_error(input) != SF_ERR_NO_ERROR) throw std::runtime_error{sf_strerror(input)};
    std::fill(newer + count, std::end(frame), 0.f);
    // One such sample would stay in the caches, and spoil everything after it.
    if (!std::ranges::all_of(frame, [](float sample) { return std::isfinite(sample); }))
      throw std::runtime_error{"the recording has a sample that is not a finite number"};
    return count;
  };
  const auto write_hop = [&](sf_count_t count) {
    // This call neither allocates nor locks, so it could be made from an audio callback.
    if (const wick::Status status = model.invoke({wick::View{frame, {frame_size}}}); !status)
      throw std::runtime_error{status.message()};
    if (sf_writef_float(output, model.output(0).span<float>().data(), count) != count)
      throw std::runtime_error{sf_strerror(output)};
  };

  model.reset();
  sf_count_t waiting = read_hop();
  std::reverse_copy(newer + 1, std::end(frame), frame + 1);  // The window is zero at the first sample.
  write_hop(0);
  sf_count_t total = 0;
  while (waiting > 0) {
    float reflection[hop_size];
    std::reverse_copy(newer - 1, std::end(frame) - 1, reflection);
    std::copy(newer, std::end(frame), frame);
    const sf_count_t next = read_hop();
    if (next == 0) std::ranges::copy(reflection, newer);
    write_hop(waiting);
    total += std::exchange(waiting, next);
  }
  return total;
}

}  // namespace gtcrn
