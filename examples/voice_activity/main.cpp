// Prints where there is speech in a recording.
//
//   voice_activity FOLDER [AUDIO]
//
// FOLDER holds weights.safetensors. Without AUDIO, the recording is the folder's input.npy, and the probabilities are
// compared with PyTorch's in expected.npy.
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <memory>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <sndfile.h>

#include "../saving.hpp"
#include "model.hpp"

namespace {

using silero::frame_size;
using silero::sample_rate;

constexpr auto graph = wick::static_trace<silero::VoiceActivity, silero::frame>;

/// Reads any format that libsndfile knows, and mixes its channels down to one.
std::vector<float> read_audio(const std::string& path) {
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file{sf_open(path.c_str(), SFM_READ, &info), sf_close};
  if (!file) throw std::runtime_error{path + ": " + sf_strerror(nullptr)};
  if (info.samplerate != sample_rate) {
    throw std::runtime_error{path + " has " + std::to_string(info.samplerate) +
                             " samples a second, and the model needs 16000; resample it, as with `sox in.wav -r 16000 "
                             "out.wav`"};
  }
  std::vector<float> samples;
  std::vector<float> block(static_cast<std::size_t>(info.channels) * frame_size);
  while (const sf_count_t count = sf_readf_float(file.get(), block.data(), frame_size)) {
    for (const float* first = block.data(); first < block.data() + count * info.channels; first += info.channels)
      samples.push_back(std::accumulate(first, first + info.channels, 0.f) / static_cast<float>(info.channels));
  }
  if (sf_error(file.get()) != SF_ERR_NO_ERROR) throw std::runtime_error{path + ": " + sf_strerror(file.get())};
  // One such sample would stay in the model's state, and hide all the speech after it.
  if (!std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }))
    throw std::runtime_error{path + " has a sample that is not a finite number"};
  return samples;
}

/// The probability of speech in each frame. The last is filled up with silence.
std::vector<float> detect(wick::Instance& model, std::span<const float> samples) {
  std::vector<float> probabilities;
  for (std::size_t start = 0; start < samples.size(); start += frame_size) {
    float frame[frame_size]{};
    std::copy_n(&samples[start], std::min<std::size_t>(frame_size, samples.size() - start), frame);
    // This call neither allocates nor locks, so it could be made from an audio callback.
    const wick::Status status = model.invoke({wick::View{frame, {1, frame_size}}});
    if (!status) throw std::runtime_error{status.message()};
    probabilities.push_back(model.output(0).span<float>()[0]);
  }
  return probabilities;
}

/// Speech starts at a probability of 0.5, and ends once that has stayed under 0.35 for four frames, or 128 ms.
void print_segments(std::span<const float> probabilities, std::size_t sample_count) {
  const auto seconds = [&](std::size_t frame) {
    return static_cast<double>(std::min(frame * frame_size, sample_count)) / sample_rate;
  };
  int segments = 0;
  std::cout << std::fixed << std::setprecision(2);
  for (std::size_t frame = 0; frame < probabilities.size(); ++frame) {
    if (probabilities[frame] < 0.5f) continue;
    std::size_t last = frame;
    for (std::size_t next = frame; next < probabilities.size() && next <= last + 4; ++next)
      if (probabilities[next] >= 0.35f) last = next;
    std::cout << "speech from " << seconds(frame) << " s to " << seconds(last + 1) << " s\n";
    ++segments;
    frame = last;
  }
  if (segments == 0) std::cout << "no speech in " << seconds(probabilities.size()) << " s\n";
}

int listen(const std::string& folder, const char* audio) {
  silero::VoiceActivity net;
  wick::load_weights(net, folder + "/weights.safetensors");
  wick::Instance model{wick::compile(net, graph)};

  if (audio != nullptr) {
    const std::vector<float> samples = read_audio(audio);
    print_segments(detect(model, samples), samples.size());
    return 0;
  }
  const wick::Tensor input = wick::load_npy(folder + "/input.npy");
  examples::save_if_asked(model.program(), {input.reshape({-1, 1, frame_size}).select(0, -1)});
  const std::vector<float> probabilities = detect(model, input.span<float>());
  print_segments(probabilities, input.span<float>().size());

  const wick::Tensor expected = wick::load_npy(folder + "/expected.npy");
  const bool same = wick::allclose(wick::tensor(probabilities, expected.shape()), expected, 1e-4, 1e-5);
  std::cout << "the " << probabilities.size() << " probabilities " << (same ? "match" : "differ from")
            << " PyTorch's\n";
  return same ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3 || argv[1][0] == '-') {
    std::cerr << "usage: voice_activity FOLDER [AUDIO]\n"
                 "  FOLDER  holds Silero VAD's weights, as weights.safetensors\n"
                 "  AUDIO   a 16 kHz recording\n";
    return 2;
  }
  try {
    return listen(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << "voice_activity: " << error.what() << '\n';
    return 1;
  }
}
