// What the contestants in C++ share: files, clocks, and the loop that answers compare.py.
//
// A worker reads one command a line and answers each with one line. It first says what it is, once it is ready.
//
//   check CALLS FILE   writes the results of that many calls to the file, as floats
//   time CALLS         the seconds that a call takes, on average
//   latency CALLS      times each call alone: the median, the 99.9th percentile, the worst, and the clock's own median
//   setup 1            the seconds from a loaded model to one that can be called
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <fstream>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

using Arguments = std::vector<std::string>;

/// Fills `elements` from an .npy file of their type and number, which ends with them.
template <class T>
void read_npy(const std::string& path, std::span<T> elements) {
  std::ifstream file{path, std::ios::binary};
  const auto bytes = static_cast<std::streamsize>(elements.size_bytes());
  if (!file.seekg(-bytes, std::ios::end).read(reinterpret_cast<char*>(elements.data()), bytes))
    throw std::runtime_error{"cannot read " + path};
}

template <class Function>
double seconds_of(Function&& function) {
  const auto start = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

/// Makes the compiler assume that all memory is read and changed here, so that it can neither drop nor hoist a call.
inline void observe(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

template <class Function>
std::vector<double> sorted_times(std::size_t calls, Function&& function) {
  std::vector<double> times(calls);
  for (double& time : times) time = seconds_of(function);
  std::ranges::sort(times);
  return times;
}

/// `model()` makes one call and returns its result as a span of floats. `model.setup()` is optional.
template <class Model>
void serve(const std::string& description, Model& model) {
  const auto call = [&] { observe(model().data()); };
  std::cout << description << std::endl;
  std::string command;
  for (std::size_t calls = 0; std::cin >> command >> calls; std::cout << std::endl) {
    if (command == "check") {
      std::string path;
      std::getline(std::cin >> std::ws, path);
      std::ofstream file{path, std::ios::binary};
      for (std::size_t done = 0; done < calls; ++done) {
        const std::span<const float> result = model();
        file.write(reinterpret_cast<const char*>(result.data()), static_cast<std::streamsize>(result.size_bytes()));
      }
    } else if (command == "time") {
      const double seconds = seconds_of([&] {
        for (std::size_t done = 0; done < calls; ++done) call();
      });
      std::cout << seconds / static_cast<double>(calls);
    } else if (command == "latency") {
      const std::vector<double> times = sorted_times(calls, call);
      std::cout << times[calls / 2] << ' ' << times[calls * 999 / 1000] << ' ' << times.back() << ' '
                << sorted_times(calls, [] {})[calls / 2];
    } else if (command == "setup") {
      if constexpr (requires { model.setup(); }) std::cout << model.setup();
    } else {
      throw std::runtime_error{"there is no command " + command};
    }
  }
}

/// A program's `main`, for one that takes `count` arguments.
inline int run(int argc, char** argv, int count, void (*work)(const Arguments&)) {
  try {
    if (argc != count + 1) throw std::runtime_error{"this program is for bench/run --peers to start"};
    work({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace bench
