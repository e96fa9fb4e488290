// A streaming model that keeps its past in a ring buffer, which is an ordinary C++ class.
#include <iomanip>

#include "../support.hpp"

namespace {

using wick::Tensor;

constexpr const char* usage =
    "ring_buffer WINDOW < NUMBERS\n"
    "  WINDOW  how many of the latest numbers each mean is taken over\n";

class RingBuffer {
 public:
  WICK_CLASS(RingBuffer, "stream::RingBuffer", push, contents, size);

  explicit RingBuffer(std::size_t capacity) : samples_(capacity) {}

  void push(const Tensor& block) {
    for (const float sample : block.span<float>()) samples_[pushed_++ % samples_.size()] = sample;
  }
  /// Oldest first. It grows until the buffer is full.
  Tensor contents() const {
    std::vector<float> ordered;
    for (std::size_t index = pushed_ - size(); index < pushed_; ++index)
      ordered.push_back(samples_[index % samples_.size()]);
    return wick::tensor(ordered);
  }
  std::size_t size() const { return std::min(pushed_, samples_.size()); }

  wick::FlatState flatten() const { return {{"capacity", samples_.size()}}; }

 private:
  std::vector<float> samples_;
  std::size_t pushed_ = 0;
};

/// What the tracer calls instead. Only the types of its results matter.
struct FakeRingBuffer {
  std::int64_t capacity;

  explicit FakeRingBuffer(const wick::FlatState& state) : capacity{state.get<std::int64_t>("capacity")} {}

  static void push(const Tensor& /*block*/) {}
  Tensor contents() const { return wick::zeros({wick::unknown_size(capacity)}); }
  static std::size_t size() { return 0; }
};

struct Smoother {
  wick::Opaque<RingBuffer> history;
  WICK_MODULE(Smoother, history);

  Tensor forward(const Tensor& block) {
    history.push(block);
    return history.contents().sum() / history.size();
  }
};

void smooth(const std::vector<std::string>& arguments) {
  const Smoother smoother{RingBuffer{examples::read_number<std::size_t>(arguments[0], 1, 100000)}};
  wick::FakeRegistry fakes;
  fakes.add<RingBuffer, FakeRingBuffer>();
  wick::Instance model{wick::compile(smoother, wick::spec<float, 1>, fakes)};

  std::cout << std::fixed << std::setprecision(3);
  for (std::string word; std::cin >> word;)
    std::cout << model.run(wick::tensor({examples::read_number(word, -1e30F, 1e30F)})).item<double>() << '\n';
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 1, usage, smooth); }
