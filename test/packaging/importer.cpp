// Imports a model that divides its first input by its second.
#include <wick/import.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::vector inputs{wick::tensor<std::int64_t>({7, -7}), wick::tensor<std::int64_t>({2, 2})};
  const wick::Tensor quotient = wick::import_model(argv[1])(inputs)[0];
  return equal(quotient, wick::tensor({3.5F, -3.5F})) ? 0 : 1;
}
