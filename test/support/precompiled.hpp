// What nearly every test includes. test/meson.build compiles it once for all the suites.
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <thread>

#include <doctest/doctest.h>

#include <wick/wick.hpp>
