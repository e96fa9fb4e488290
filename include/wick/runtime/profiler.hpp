// Where an instance's time goes: by instruction and by module.
#pragma once

// Durations and clocks are all it takes, and libstdc++'s <chrono> is mostly calendars and formatting.
#if __has_include(<bits/chrono.h>)
#include <bits/chrono.h>
#else
#include <chrono>
#endif

#include <wick/runtime/instance.hpp>

namespace wick {

/// Runs an instance with a clock read after each instruction, and adds up what it sees. It allocates, and each reading
/// costs some tens of nanoseconds, which count as the instruction's. The instance must outlive it and keep its program.
class Profiler {
 public:
  using Duration = std::chrono::duration<double>;

  struct InstructionTime {
    std::string method;
    std::size_t position = 0;  ///< In the method's disassembly.
    std::string operation;
    std::string module;  ///< Its path. It is empty for the root, and without debug data.
    std::uint64_t runs = 0;
    Duration time{};
  };
  struct ModuleTime {
    std::string path;
    std::string class_name;
    Duration own{};    ///< Of its own instructions.
    Duration total{};  ///< With those of the modules below it.
  };

  WICK_LAZY_DECL explicit Profiler(Instance& instance);

  /// As `Instance::invoke`, whose outputs it leaves.
  WICK_LAZY_DECL Status invoke(std::span<const View> inputs);
  WICK_LAZY_DECL Status invoke(const Method& method, std::span<const View> inputs);
  WICK_LAZY Status invoke(std::initializer_list<View> inputs) { return invoke(std::span{inputs}); }
  WICK_LAZY Status invoke(const Method& method, std::initializer_list<View> inputs) {
    return invoke(method, std::span{inputs});
  }

  /// Those that ran, the slowest first.
  WICK_LAZY_DECL std::vector<InstructionTime> instructions() const;
  /// Those below which something ran, parents first.
  WICK_LAZY_DECL std::vector<ModuleTime> modules() const;

  /// The modules and the `rows` slowest instructions, with their mean time in a call.
  WICK_LAZY_DECL std::string table(std::size_t rows = 20) const;
  /// The last call as JSON for Perfetto or chrome://tracing, with modules around their instructions. It holds the first
  /// million instructions.
  WICK_LAZY_DECL std::string chrome_trace() const;

 private:
  struct Tally {
    std::uint64_t runs = 0;
    Duration time{};

    void operator+=(const Tally& other) { *this = {runs + other.runs, Duration{time.count() + other.time.count()}}; }
  };
  struct Event {
    std::uint32_t step = 0;
    std::int64_t end = 0;  ///< In nanoseconds from the start of the call.
  };

  WICK_LAZY_DECL Status run(std::uint32_t method, std::span<const View> inputs);

  Instance& instance_;
  Program program_;
  std::uint64_t calls_ = 0;
  detail::List<Tally> tallies_;  ///< For each step.
  detail::List<Event> events_;
};

}  // namespace wick
