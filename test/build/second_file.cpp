// Linked with the README's program, header-only. A definition that is not inline would then be there twice.
#include <wick/runtime.hpp>
#include <wick/wick.hpp>

wick::Tensor run_from_second_file(const wick::Program& program, const char* path) {
  return wick::Instance{program}.run(relu(wick::load_npy(path)));
}
