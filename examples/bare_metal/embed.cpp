// The host's part: it compiles two models and writes each as a header, with the answers that the firmware must give.
//
//   embed DIGITS FOLDER     DIGITS holds the files of examples/digits, and FOLDER is written to
#include <bit>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>

#include <wick/wick.hpp>

#include "classifier.hpp"

namespace {

namespace nn = wick::nn;
using wick::Tensor;

/// Reads a row of eight pixels a call, and remembers those before.
struct Scanner {
  nn::GRUCell cell{8, 16};
  nn::Linear head{16, 4};
  wick::State h{1, 16};
  WICK_MODULE(Scanner, cell, head, h);

  constexpr Tensor forward(const Tensor& row) {
    h = cell(row, h);
    return head(h);
  }
};

constexpr auto scanner_graph = wick::static_trace<Scanner, wick::spec<float, 1, 8>>;

// Fused layers take more code, and a fused cell that may not pack its weights copies them to the arena in every call.
const wick::CompileOptions unfused{.fuse = false};

void write_file(const std::string& path, const std::string& text) {
  if (!(std::ofstream{path} << text << std::flush)) throw wick::Error{"cannot write " + path};
}

template <class T>
T checked(wick::Result<T> result) {
  if (!result) throw wick::Error{result.status().message()};
  return *std::move(result);
}

/// A program that is written to NAME.hpp, and loaded here as the firmware will load it.
class Embedded {
 public:
  Embedded(const wick::Program& program, const std::string& folder, const std::string& name)
      : path_{folder + '/' + name},
        file_{program.to_bytes({.debug = false})},
        model_{checked(wick::Program::from_bytes(file_.data(), file_.size(), {.pack_weights = false}))} {
    write_file(path_ + ".hpp", checked(wick::to_header(file_, name, {.pack_weights = false})));
  }

  wick::Instance& model() { return model_; }

  /// Adds a line with the bits of each element, as `board::print_answer` writes it.
  void expect(std::span<const float> values) {
    answers_ << '=' << std::hex << std::setfill('0');
    for (const float value : values) answers_ << ' ' << std::setw(8) << std::bit_cast<std::uint32_t>(value);
    answers_ << '\n';
  }
  void write_answers() const { write_file(path_ + ".expected", answers_.str()); }

 private:
  std::string path_;
  std::vector<unsigned char> file_;
  wick::Instance model_;
  std::ostringstream answers_;
};

void embed_digits(const std::string& source, const std::string& folder, const Tensor& images, const Tensor& pytorch) {
  Digits net;
  wick::load_weights(net, source + "/digits.safetensors");
  write_file(folder + "/digit_weights.hpp", wick::to_header(wick::Unrolled<digits_graph>{net}, "digit_weights"));
  Embedded digits{wick::compile(net, digits_graph, unfused), folder, "digits"};
  for (std::int64_t row = 0; row < images.size(0).value(); ++row) {
    const Tensor answer = digits.model().run(images.slice(0, row, row + 1));
    if (!wick::allclose(answer, pytorch.slice(0, row, row + 1), 1e-4, 1e-5))
      throw wick::Error{"digit " + std::to_string(row) + " differs from PyTorch's answer"};
    digits.expect(answer.span<float>());
  }
  digits.write_answers();
}

/// Its weights are random. It scans the first eight images without a break, and after a reset the next eight.
void embed_scanner(const std::string& folder, const Tensor& images) {
  Scanner net;
  wick::initialize(net, 0);
  Embedded scanner{wick::compile(net, scanner_graph, unfused), folder, "scanner"};
  const wick::Slot state = checked(scanner.model().program().slot("h"));
  const Tensor rows = images.reshape({-1, 8});
  for (int step = 0; step < 128; ++step) {
    if (step == 64) {
      scanner.model().reset();
      wick::reset(net);
    }
    const Tensor row = rows.slice(0, step, step + 1);
    const Tensor answer = scanner.model().run(row);
    if (!wick::allclose(answer, net(row), 1e-4, 1e-5))
      throw wick::Error{"step " + std::to_string(step) + " differs from the module's own answer"};
    scanner.expect(answer.span<float>());
    scanner.expect(scanner.model().get(state).span<float>());
  }
  scanner.write_answers();
}

/// The firmware has no sensor, so its inputs are in flash too, with PyTorch's answers.
void embed_samples(const std::string& folder, const Tensor& images, const Tensor& labels, const Tensor& pytorch) {
  std::ostringstream text;
  text << "#pragma once\n\nnamespace samples {\n\n// In sixteenths.\ninline constexpr unsigned char pixels[] = {";
  for (int at = 0; const float pixel : images.span<float>())
    text << (at++ % 64 == 0 ? "\n    " : "") << 16 * pixel << ',';
  text << "\n};\ninline constexpr unsigned char labels[] = {";
  for (const std::int64_t label : labels.span<std::int64_t>()) text << label << ',';
  text << "};\ninline constexpr float probabilities[] = {" << std::hexfloat;
  for (const float probability : pytorch.span<float>()) text << probability << "f,";
  text << "};\n\n}  // namespace samples\n";
  write_file(folder + "/samples.hpp", text.str());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: embed DIGITS FOLDER\n";
    return 2;
  }
  try {
    const std::string source = argv[1];
    const Tensor images = wick::load_npy(source + "/images.npy");
    const Tensor pytorch = wick::load_npy(source + "/expected.npy");
    embed_digits(source, argv[2], images, pytorch);
    embed_scanner(argv[2], images);
    embed_samples(argv[2], images, wick::load_npy(source + "/labels.npy"), pytorch);
  } catch (const wick::Error& error) {
    std::cerr << "embed: " << error.what() << '\n';
    return 1;
  }
}
