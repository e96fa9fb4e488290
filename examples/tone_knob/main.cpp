// A resonant low-pass filter on a stream of audio, with a knob that is turned between blocks: a wah-wah.
#include <cmath>
#include <numbers>

#include "../support.hpp"

namespace {

using wick::Tensor;

constexpr int rate = 48'000;
constexpr int longest_block = 128;
constexpr const char* usage =
    "tone_knob LOW HIGH <DRY >WET\n"
    "  LOW, HIGH  the cut-off frequencies, from 20 to 20000 Hz, between which the knob swings twice a second\n"
    "  DRY, WET   raw 32-bit floats, one channel at 48 kHz\n";

/// A state-variable filter whose two integrators use the trapezoidal rule, so it stays stable while it is retuned.
struct Tone {
  wick::Attribute<double> cutoff{1000.0};        ///< The knob, in hertz.
  wick::State heard{wick::spec<float>, 1000.0};  ///< Glides after the knob, since a jump would click.
  wick::State band{wick::spec<float>};
  wick::State low{wick::spec<float>};
  double glide = 0.005;
  double damping = 0.5;
  WICK_MODULE(Tone, cutoff, heard, band, low, glide, damping);

  constexpr Tensor step(const Tensor& x) {
    heard += glide * (cutoff - heard);
    const Tensor gain = tan(heard * (std::numbers::pi / rate));
    const Tensor band_pass = (band + gain * (x - low)) / (1 + gain * (gain + damping));
    Tensor low_pass = low + gain * band_pass;
    band = 2 * band_pass - band;
    low = 2 * low_pass - low;
    return low_pass;
  }

  constexpr Tensor forward(const Tensor& block) {
    // The members hold all that passes from one sample to the next, so nothing is carried.
    const auto body = [&](std::tuple<> nothing, const Tensor& x) { return std::pair{nothing, step(x)}; };
    return wick::scan(body, std::tuple{}, block).second;
  }
};

/// The audio callback. It neither allocates nor locks.
wick::Status process(wick::Instance& effect, const wick::Slot& knob, double hertz, std::span<float> block) noexcept {
  wick::Status status = effect.set(knob, hertz);
  if (status) status = effect.invoke({wick::View{block.data(), {std::ssize(block)}}});
  if (status) std::ranges::copy(effect.output(0).span<float>(), block.begin());
  return status;
}

void play(const std::vector<std::string>& arguments) {
  const double lowest = examples::read_number(arguments[0], 20.0, 20'000.0);
  const double highest = examples::read_number(arguments[1], 20.0, 20'000.0);
  wick::Instance effect{wick::compile(Tone{}, wick::spec<float, wick::dim("samples", longest_block)>)};
  const wick::Slot knob = *effect.program().slot("cutoff");
  examples::save_if_asked(effect.program(), {sin(wick::arange(longest_block))});

  std::array<float, longest_block> block{};
  char* const bytes = reinterpret_cast<char*>(block.data());
  for (double seconds = 0; std::cin.read(bytes, sizeof block).gcount() > 0; seconds += double{longest_block} / rate) {
    const auto size = static_cast<std::size_t>(std::cin.gcount());
    if (size % sizeof(float) != 0) throw std::runtime_error{"the input ends in the middle of a sample"};
    const double turn = (1 - std::cos(4 * std::numbers::pi * seconds)) / 2;
    const double hertz = lowest * std::pow(highest / lowest, turn);
    const wick::Status status = process(effect, knob, hertz, std::span{block}.first(size / sizeof(float)));
    if (!status) throw std::runtime_error{status.message()};
    if (!std::cout.write(bytes, std::cin.gcount()).flush()) throw std::runtime_error{"the output cannot be written"};
  }
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 2, 2, usage, play); }
