// Telling what an optimiser keeps for a parameter from other buffers. Until the parameter's first update that is all
// zeros, which programs and checkpoints do not store. It goes by the path, which is all that a file is sure to have.
#pragma once

#include <string_view>

#include <wick/core/member_kind.hpp>
#include <wick/core/ranges.hpp>
#include <wick/core/span.hpp>

namespace wick::detail {

/// For a buffer such as `optimizer.state.3.exp_avg`, the path up to its last dot and with it. Otherwise it is empty.
inline std::string_view parameter_state_of(std::string_view path, MemberKind kind) {
  constexpr std::string_view names[] = {"step",           "momentum_buffer", "exp_avg",  "exp_avg_sq",
                                        "max_exp_avg_sq", "square_avg",      "grad_avg", "grad_sum"};
  const std::size_t dot = path.rfind('.');
  if (kind != MemberKind::buffer || dot == std::string_view::npos || ranges::count(names, path.substr(dot + 1)) == 0)
    return {};
  const std::string_view list = path.substr(0, path.find_last_not_of("0123456789", dot - 1) + 1);
  return list == "state." || list.ends_with(".state.") ? path.substr(0, dot + 1) : std::string_view{};
}

inline bool are_zeros(const void* bytes, std::size_t size) {
  return ranges::none_of(Span{static_cast<const unsigned char*>(bytes), size}, [](int byte) { return byte != 0; });
}

}  // namespace wick::detail
