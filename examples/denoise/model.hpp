// GTCRN with the transforms around it, as one module that takes samples and gives samples.
#pragma once

#include <wick/import.hpp>

namespace gtcrn {

inline constexpr int sample_rate = 16000;
inline constexpr int frame_size = 512;
inline constexpr int hop_size = frame_size / 2;

struct Denoiser {
  wick::Imported net;
  wick::State conv_cache{2, 1, 16, 16, 33};
  wick::State attention_cache{2, 3, 1, 1, 16};
  wick::State recurrent_cache{2, 1, 33, 16};
  wick::State overlap{hop_size};  ///< The second half of the last frame's result.
  WICK_MODULE(Denoiser, net, conv_cache, attention_cache, recurrent_cache, overlap);

  /// Takes the last two hops of the recording, and gives the older one without its noise.
  wick::Tensor forward(const wick::Tensor& frame) {
    // It is applied twice, and Hann windows that overlap by half add up to 1.
    const wick::Tensor window = sqrt(wick::hann_window(frame_size));
    const wick::Tensor noisy = rfft(frame * window).reshape({1, -1, 1, 2});
    const std::vector results = net(std::vector<wick::Tensor>{noisy, conv_cache, attention_cache, recurrent_cache});
    conv_cache = results[1];
    attention_cache = results[2];
    recurrent_cache = results[3];
    const auto [older, newer] = (irfft(results[0].reshape({-1, 2})) * window).chunk<2>();
    wick::Tensor finished = overlap + older;
    overlap = newer;
    return finished;
  }
};

inline wick::Program compile(const std::string& path) {
  Denoiser denoiser{wick::import_model(path)};
  return wick::compile(denoiser, wick::spec<float, frame_size>);
}

}  // namespace gtcrn
