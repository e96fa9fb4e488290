// The half of the writer that uses wick. write.py runs it as `write KIND SOURCE STEM`, and it saves STEM.wick.
#include <iostream>

#include "programs.hpp"

int main(int count, char** arguments) {
  try {
    if (count != 4) throw std::runtime_error{"run write.py instead"};
    wick::test::compatibility::write(arguments[1], arguments[2], arguments[3]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
