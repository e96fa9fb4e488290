// Removes the noise from a recording of speech.
#include <chrono>

#include "../support.hpp"
#include "stream.hpp"

namespace {

constexpr const char* usage =
    "denoise MODEL NOISY CLEAN\n"
    "  MODEL  GTCRN's gtcrn_simple.onnx\n"
    "  NOISY  a mono recording at 16 kHz\n"
    "  CLEAN  the WAV file to write\n";

void denoise(const std::vector<std::string>& arguments) {
  const gtcrn::SoundFile input = gtcrn::open_recording(arguments[1]);
  if (std::filesystem::exists(arguments[2]) && std::filesystem::equivalent(arguments[1], arguments[2]))
    throw std::runtime_error{"the result would overwrite the recording; give it another name"};
  wick::Instance model{gtcrn::compile(arguments[0])};
  const gtcrn::SoundFile output = gtcrn::create_wav(arguments[2]);

  const auto start = std::chrono::steady_clock::now();
  const auto samples = static_cast<double>(gtcrn::denoise(model, input.get(), output.get()));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::cout << "denoised " << samples / gtcrn::sample_rate << " s in " << elapsed.count() << " s\n";
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 3, 3, usage, denoise); }
