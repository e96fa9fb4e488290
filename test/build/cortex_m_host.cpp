// Writes FOLDER/seedN.hpp for cortex_m_firmware.cpp: a random model's weights, some inputs, and its eager results.
//
//   cortex_m_host FOLDER
#include <fstream>
#include <memory>
#include <string>

#include "unrolled/random_model.hpp"

namespace {

using namespace wick;
using namespace wick::test;

void write_rows(std::ostream& header, const char* name, const std::vector<Tensor>& rows) {
  header << "inline constexpr float " << name << "[][" << rows[0].span<float>().size() << "] = {" << std::hexfloat;
  for (const Tensor& row : rows) {
    header << "\n{";
    for (const float element : row.span<float>()) header << element << "f,";
    header << "},";
  }
  header << "};\n";
}

template <int Seed>
bool write_header(const std::string& folder) {
  RandomModel<Seed> module = random_model<Seed>();
  std::ofstream header{folder + "/seed" + std::to_string(Seed) + ".hpp"};
  header << to_header(*std::make_unique<Unrolled<random_graph<Seed>>>(module), "embedded");
  Random random{Seed};
  std::vector<Tensor> inputs;
  std::vector<Tensor> results;
  for (int call = 0; call < 6; ++call) {
    inputs.push_back(random.uniform(zeros({4, 48}), -1, 1));
    results.push_back(module(inputs.back()));
  }
  write_rows(header, "inputs", inputs);
  write_rows(header, "results", results);
  return static_cast<bool>(header.flush());
}

}  // namespace

int main(int argc, char** argv) {
  return argc == 2 && write_header<0>(argv[1]) && write_header<1>(argv[1]) && write_header<2>(argv[1]) ? 0 : 1;
}
