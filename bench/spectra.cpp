// Times a Fourier transform and its inverse from bytecode, for spectra.py, which times NumPy's between the rounds.
//
//   spectra     for each length on a line of input, runs a round and prints the CPU seconds that one pair took
#include <ctime>
#include <iostream>

#include <wick/wick.hpp>

int main() try {
  constexpr int calls = 2000;
  for (std::int64_t points = 0; std::cin >> points;) {
    const wick::Tensor signal = sin(wick::arange(points, wick::DType::f32));
    const auto there_and_back = [points](const wick::Tensor& x) { return irfft(rfft(x), points); };
    wick::Instance instance{wick::compile(there_and_back, signal)};
    const wick::View input = signal.view();
    const std::clock_t start = std::clock();
    for (int call = 0; call < calls; ++call)
      if (const wick::Status status = instance.invoke({input}); !status) throw wick::Error{status.message()};
    const double elapsed = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    if (!allclose(wick::tensor(instance.output(0)), signal, 0, 1e-5)) throw wick::Error{"the signal did not come back"};
    std::cout << elapsed / calls << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
