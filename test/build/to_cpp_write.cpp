// Prints the source that `to_cpp` gives for each model, which to_cpp_check.cpp then includes.
#include <iostream>

#include <build/to_cpp_models.hpp>

int main() {
  std::cout << wick::to_cpp(models::resnet_graph(), "resnet_again")
            << wick::to_cpp(models::stream_graph(), "stream_again")
            << wick::to_cpp(models::awkward_graph(), models::Awkward{}, "awkward_again");
}
