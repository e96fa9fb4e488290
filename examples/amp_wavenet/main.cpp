// Plays a recording through a guitar amplifier, in blocks whose length changes on every call, as an audio host's may.
#include <cmath>
#include <random>

#include "../support.hpp"
#include "model.hpp"

namespace {

constexpr const char* usage =
    "amp_wavenet FOLDER\n"
    "  FOLDER  holds weights.safetensors, the recording in input.npy, and PyTorch's output in expected.npy\n";

/// The audio callback. It neither allocates nor locks, whatever the length.
wick::Status process(wick::Instance& model, std::span<const float> dry, float* wet) noexcept {
  wick::Status status = model.invoke({wick::View{dry.data(), {1, 1, std::ssize(dry)}}});
  if (status) std::ranges::copy(model.output(0).span<float>(), wet);
  return status;
}

/// From 1 to the longest. Each octave is as likely as any other, so that short blocks are common.
std::size_t random_length(std::mt19937& random) {
  const double exponent = std::uniform_real_distribution{0.0, 1.0}(random);
  return static_cast<std::size_t>(std::lround(std::pow(amp::longest_block, exponent)));
}

void play(const std::vector<std::string>& arguments) {
  const std::string& folder = arguments[0];
  amp::WaveNet net;
  wick::load_weights(net, folder + "/weights.safetensors");
  wick::Instance model{wick::compile(net, amp::block)};

  const wick::Tensor recording = wick::load_npy(folder + "/input.npy");
  const std::span<const float> dry = recording.span<float>();
  examples::save_if_asked(model.program(), {recording.slice(-1, -100, std::ssize(dry)).reshape({1, 1, -1})});
  for (const unsigned seed : {1U, 2U, 3U}) {
    model.reset();
    std::mt19937 random{seed};
    std::vector<float> wet(dry.size());
    std::size_t blocks = 0;
    for (std::size_t start = 0; start < dry.size(); ++blocks) {
      // Chance would seldom pick the very longest.
      const std::size_t wanted = blocks == 10 * seed ? amp::longest_block : random_length(random);
      const std::size_t length = std::min(wanted, dry.size() - start);
      const wick::Status status = process(model, dry.subspan(start, length), &wet[start]);
      if (!status) throw std::runtime_error{status.message()};
      start += length;
    }
    std::cout << "seed " << seed << ": " << dry.size() << " samples in " << blocks << " blocks\n";
    examples::compare(wick::tensor(wet, recording.shape()), folder + "/expected.npy");
  }
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 1, usage, play); }
