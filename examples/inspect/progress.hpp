// Telling the user that long work goes on.
#pragma once

#include <chrono>
#include <future>
#include <iostream>
#include <string>

namespace inspect {

/// While it lives, it writes a line to the standard error after one second, and then after twice as long each time.
class Progress {
 public:
  explicit Progress(std::string work)
      : reporter_{std::async(std::launch::async, [work = std::move(work), end = done_.get_future()] {
          const auto start = std::chrono::steady_clock::now();
          for (std::chrono::seconds spent{1}; end.wait_until(start + spent) == std::future_status::timeout; spent *= 2)
            std::cerr << work << "... " << spent.count() << " s\n";
        })} {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { done_.set_value(); }

 private:
  std::promise<void> done_;
  std::future<void> reporter_;
};

}  // namespace inspect
