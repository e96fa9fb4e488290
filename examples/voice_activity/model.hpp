// Silero VAD (github.com/snakers4/silero-vad), a voice activity detector for 16 kHz audio.
#pragma once

#include <wick/wick.hpp>

namespace silero {

namespace nn = wick::nn;
using wick::Tensor;

inline constexpr int sample_rate = 16000;
inline constexpr int frame_size = 512;

/// Takes the next [1, 512] samples and gives the [1, 1] probability that they are speech.
struct VoiceActivity {
  static constexpr int overlap = 64;
  static constexpr int bins = 129;

  nn::Conv1d stft_conv{1, 2 * bins, 256, {.stride = 128, .bias = false}};
  nn::Conv1d conv1{bins, 128, 3, {.padding = 1}};
  nn::Conv1d conv2{128, 64, 3, {.stride = 2, .padding = 1}};
  nn::Conv1d conv3{64, 64, 3, {.stride = 2, .padding = 1}};
  nn::Conv1d conv4{64, 128, 3, {.padding = 1}};
  nn::LSTMCell lstm_cell{128, 128};
  nn::Conv1d final_conv{128, 1, 1};
  wick::State context{1, overlap};  ///< The end of the previous frame.
  wick::State h{1, 128};
  wick::State c{1, 128};
  WICK_MODULE(VoiceActivity, stft_conv, conv1, conv2, conv3, conv4, lstm_cell, final_conv, context, h, c);

  constexpr Tensor forward(Tensor samples) {
    const Tensor window = pad(wick::cat({context, samples}, 1).unsqueeze(1), {0, overlap}, "reflect");
    context = samples.slice(1, frame_size - overlap, frame_size);

    const Tensor spectrum = stft_conv(window);
    const Tensor real = spectrum.slice(1, 0, bins);
    const Tensor imaginary = spectrum.slice(1, bins, 2 * bins);
    Tensor x = sqrt(real * real + imaginary * imaginary);

    x = relu(conv2(relu(conv1(x))));
    x = relu(conv4(relu(conv3(x))));

    const auto [next_h, next_c] = lstm_cell(x.squeeze(-1), {h, c});
    h = next_h;
    c = next_c;
    return sigmoid(final_conv(relu(next_h).unsqueeze(-1))).squeeze(-1);
  }
};

inline constexpr auto frame = wick::spec<float, 1, frame_size>;

}  // namespace silero
