// Saving an example's program, for the command `wick` or any other binary to run.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include <wick/wick.hpp>

namespace examples {

/// Does nothing unless the environment names a folder as SAVE_TO. Then it writes model.wick there, the inputs as
/// input0.npy and so on, and as output0.npy and so on what a new instance gives in its second call with them. The
/// second, so that states count too.
inline void save_if_asked(const wick::Program& program, const std::vector<wick::Tensor>& tensors) {
  const char* const asked = std::getenv("SAVE_TO");
  if (asked == nullptr || *asked == 0) return;
  const std::string folder = asked;
  const auto save = [&](const char* name, std::size_t index, const wick::View& view) {
    wick::save_npy(folder + name + std::to_string(index) + ".npy", wick::tensor(view));
  };

  std::vector<wick::View> inputs(tensors.size());
  std::ranges::transform(tensors, inputs.begin(), [](const wick::Tensor& input) { return input.view(); });
  wick::Instance instance{program};
  for (int call = 0; call < 2; ++call)
    if (const wick::Status status = instance.invoke(inputs); !status) throw wick::Error{status.message()};
  program.save(folder + "/model.wick", {.metadata = {{"source", "wick's examples"}}});
  for (std::size_t index = 0; index < inputs.size(); ++index) save("/input", index, inputs[index]);
  for (std::size_t index = 0; index < instance.output_count(); ++index) save("/output", index, instance.output(index));
}

}  // namespace examples
