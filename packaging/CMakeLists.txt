# The way in for FetchContent (SOURCE_SUBDIR packaging) and add_subdirectory. Meson tests and installs wick.
cmake_minimum_required(VERSION 3.18...4.0)

set(headers "${CMAKE_CURRENT_SOURCE_DIR}/../include")
file(STRINGS "${headers}/wick/core/version.hpp" declaration REGEX "constexpr Version version{")
string(REGEX MATCHALL "[0-9]+" numbers "${declaration}")
list(JOIN numbers . version)
project(wick VERSION ${version} LANGUAGES CXX)

include(wick-targets.cmake)
_wick_add_targets("${headers}" OFF)
