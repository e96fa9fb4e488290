// Importing exported models: .pt2, ONNX and .ptl. It needs protozero and nlohmann's JSON.
#pragma once

#include <wick/import/imported.hpp>
#include <wick/wick.hpp>

#if WICK_HEADER_ONLY
#include <wick/src/import.hpp>
#endif
