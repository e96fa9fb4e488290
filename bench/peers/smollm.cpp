// wick's side of the language model in quantized.py: smollm FOLDER MODE THREADS
//
// FOLDER holds ids.npy and model.wick. The mode is one of llama_worker.py, or else a number of bits, and then this
// writes model.wick from the checkpoint in the folder above.
#include <filesystem>

#include "../../examples/chat/model.hpp"
#include "worker.hpp"

namespace {

constexpr std::int64_t prompt = 128;
constexpr std::int64_t decoded_place = prompt + 32;

void work(const bench::Arguments& arguments) {
  const std::filesystem::path folder = arguments[0];
  const std::string& mode = arguments[1];
  if (mode == "4" || mode == "8")
    return wick::compile(smollm::load(folder.parent_path()), smollm::tokens, smollm::options_for(std::stoi(mode)))
        .save(folder / "model.wick", {.debug = false});

  const wick::Tensor text = wick::load_npy(folder / "ids.npy");
  wick::Instance model{*wick::Program::load(folder / "model.wick"), {.threads = std::stoi(arguments[2])}};
  const wick::Slot length = *model.program().slot("length");
  const auto feed = [&](std::int64_t first, std::int64_t count) {
    model.set(length, first);
    if (const wick::Status status = model.invoke({wick::View{text.span<std::int64_t>().data() + first, {count}}});
        !status)
      throw wick::Error{status.message()};
    return model.output(0).span<float>();
  };
  feed(0, prompt);
  feed(prompt, decoded_place - prompt);
  auto call = [&, next = std::int64_t{0}]() mutable {
    return mode == "prompt" ? feed(0, prompt) : feed(mode == "decode" ? decoded_place : next++, 1);
  };
  bench::serve("ready", call);
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, 3, work); }
