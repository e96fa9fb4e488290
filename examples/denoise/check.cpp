// Holds the denoiser to its reference, hop by hop, and to its promise not to allocate.
#include "../../test/support/allocations.hpp"
#include "../support.hpp"
#include "stream.hpp"

namespace {

constexpr const char* usage =
    "check FOLDER SCRATCH\n"
    "  FOLDER   holds gtcrn_simple.onnx, input.npy and expected.npy\n"
    "  SCRATCH  a folder that gets noisy.wav, clean.wav and 44100.wav\n";

void check(const std::vector<std::string>& arguments) {
  const std::string noisy = arguments[1] + "/noisy.wav";
  const std::string clean = arguments[1] + "/clean.wav";
  const wick::Tensor input = wick::load_npy(arguments[0] + "/input.npy");
  const sf_count_t count = input.numel().value();
  sf_writef_float(gtcrn::create_wav(noisy).get(), input.span<float>().data(), count);
  sf_writef_float(gtcrn::create_wav(arguments[1] + "/44100.wav", 44100).get(), input.span<float>().data(), count);

  wick::Instance model{gtcrn::compile(arguments[0] + "/gtcrn_simple.onnx")};
  {
    const gtcrn::SoundFile from = gtcrn::open_recording(noisy);
    const gtcrn::SoundFile to = gtcrn::create_wav(clean);
    if (wick::test::count_allocations([&] { return gtcrn::denoise(model, from.get(), to.get()); }) != 0)
      throw std::runtime_error{"streaming allocates"};
  }

  std::vector<float> samples(input.span<float>().size());
  if (sf_readf_float(gtcrn::open_recording(clean).get(), samples.data(), count) != count)
    throw std::runtime_error{"the result is too short"};
  const wick::Tensor errors = abs(wick::tensor(samples) - wick::load_npy(arguments[0] + "/expected.npy"))
                                  .reshape({-1, gtcrn::hop_size})
                                  .amax(1);
  for (int hop = 0; const float error : errors.span<float>()) {
    if (!(error <= 1e-4f))
      throw std::runtime_error{"hop " + std::to_string(hop) + " is off by " + std::to_string(error)};
    ++hop;
  }
  std::cout << "all " << errors.numel().value() << " hops match: the largest difference is " << errors.max() << '\n';
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 2, 2, usage, check); }
