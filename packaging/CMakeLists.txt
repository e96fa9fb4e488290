# The way in for FetchContent (SOURCE_SUBDIR packaging) and add_subdirectory. Meson tests and installs wick.
cmake_minimum_required(VERSION 3.18...4.0)

set(headers "${CMAKE_CURRENT_SOURCE_DIR}/../include")
file(STRINGS "${headers}/wick/core/version.hpp" declaration REGEX "constexpr Version version{")
string(REGEX MATCHALL "[0-9]+" numbers "${declaration}")
list(JOIN numbers . version)
project(wick VERSION ${version} LANGUAGES CXX)

include(wick-targets.cmake)
_wick_find_dependencies(AUTO "")
if(wick_no_threads OR wick_no_zlib)
  message(FATAL_ERROR "${wick_no_threads}${wick_no_zlib}")
elseif(wick_old_boost)
  # Only the project knows whether it wants more than wick::runtime.
  message(WARNING "${wick_old_boost}")
elseif(wick_no_boost)
  message(STATUS "${wick_no_boost}")
endif()
_wick_add_targets("${headers}")
