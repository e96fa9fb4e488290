// Prints a line for each model in the folders: its path, then how it did eagerly and from a saved program, each of
// which is "right", "wrong: ..." or "refused: ...". Tabs separate the three.
#include <iostream>

#include "../import/comparison.hpp"

namespace {

template <class Function>
std::string outcome(Function difference) {
  std::string text;
  try {
    text = difference();
    text = text.empty() ? "right" : "wrong: " + text;
  } catch (const wick::Error& error) {
    text = std::string{"refused: "} + error.what();
  }
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  for (const std::filesystem::path folder : std::span{argv + 1, argv + argc}) {
    const comparison::Case each{folder};
    for (const std::filesystem::path& model : each.models) {
      std::cout << model.string() << '\t' << std::flush
                << outcome([&] { return each.eager_difference(each.open(model)); }) << '\t';
      std::cout << outcome([&] {
        return each.saved_difference(each.compile(each.open(model), model), folder / "saved.wick");
      }) << '\n';
      std::filesystem::remove(folder / "saved.wick");
    }
  }
}
