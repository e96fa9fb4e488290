// The names and port numbers that wick_amp.lv2/amp.ttl declares.
#pragma once

#include <cstdint>

namespace amp {

inline constexpr const char* plugin_uri = "urn:wick:amp";
inline constexpr const char* model_uri = "urn:wick:amp#model";

enum class Port : std::uint32_t { in, out, lite, control, notify };

}  // namespace amp
