// The tests are built with zlib, so this shows what its absence does: a TorchScript archive, whose code is compressed,
// is read, and compressed tensors are an error that names the switch.
#include <string_view>

#include <wick/wick.hpp>

int main() {
  if (wick::Checkpoint::open("test/io/fixtures/script.pt")["fc.bias"].span<float>()[0] != 1.5f) return 1;
  try {
    wick::Checkpoint::open("test/io/fixtures/deflated.npz");
  } catch (const wick::Error& error) {
    return std::string_view{error.what()}.find("WICK_USE_ZLIB") == std::string_view::npos;
  }
  return 1;
}
