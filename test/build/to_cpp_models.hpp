// Modules whose source `to_cpp` has to write again. Between them they have every kind of node that it takes.
#pragma once

#include <map>

#include <resnet18/model.hpp>

namespace custom {

inline constexpr auto shifted = wick::wrap<"shifted">(
    [](wick::View x, double by, wick::Output y) {
      std::ranges::transform(x.span<float>(), y.span<float>().begin(),
                             [by](float v) { return v + static_cast<float>(by); });
    },
    [](wick::ShapeRule&, wick::RuleType x, auto) { return x; });

}  // namespace custom

namespace models {

using namespace wick;

/// Every kind of slot, nested control flow, and sizes that are known only when it runs.
struct Stream {
  nn::Linear cell{4, 4};
  Buffer total{spec<float, 4>, 0.25};
  State hidden{spec<float, 4>, 1.5};
  State position{spec<std::int64_t>};
  Attribute<float> gain{0.1F};
  Attribute<int> calls{2};
  WICK_MODULE(Stream, cell, total, hidden, position, gain, calls);

  std::pair<Tensor, Tensor> forward(const Tensor& x, const Tensor& y) {
    const Tensor before = hidden;
    const auto step = [&](const Tensor& h, const std::pair<Tensor, Tensor>& rows) {
      const auto shrink = [&] {
        return while_loop([](const Tensor& z) { return z.abs().sum() > 1.0; },
                          [&](const Tensor& z) {
                            total = total + z;
                            return z * gain;
                          },
                          h + rows.second);
      };
      const Tensor next = cond(rows.first.sum() > 0.0, shrink, [&] { return tanh(cell(h + rows.first)); });
      return std::pair{next, next * 2};
    };
    const auto [last, all] = scan(step, before, std::pair{x, y});
    hidden = last;
    position = position + 1;
    ++calls;
    const Size n = x.size(0);
    const Tensor flat = cat({all, x}).reshape({n * 8}).slice(0, 1, 20).narrow(0, 0, to_size(position, 8));
    return {flat * calls + arange(n + 1).sum(), before + total + sort(last).values};
  }
};

/// Nested arguments and results, scalars of each kind, constants that are hard to spell, and names that are no C++.
struct Awkward {
  std::map<std::string, Parameter> table;
  State ramp{tensor({0.25F, -3.0F})};
  WICK_MODULE(Awkward, table, ramp, method(mix, pair, list, mask, count, fixed, arg(scale, 0.5)));

  Awkward() {
    for (const char* key : {"class", "errno", "EOF", "a b", "a_b", "A-b", "7", "forward", "wick_self", "caf\xc3\xa9",
                            "\"); */ \\", "two\r\nlines", "?\?/", "\xef\xbb\xbfmark", " padded ", "Tensor", "base"})
      table.emplace(key, Parameter{spec<float, 2>, static_cast<double>(table.size())});
  }

  std::tuple<std::vector<Tensor>, Tensor, std::optional<Tensor>> mix(const std::pair<Tensor, Tensor>& pair,
                                                                     const std::vector<Tensor>& list,
                                                                     const std::optional<Tensor>& mask,
                                                                     const Size& count, float fixed,
                                                                     const Scalar& scale) const {
    Tensor sum = pair.first * scale + pair.second * fixed + list[0] - list[1] + list[2] + mask.value_or(ones({2}));
    for (const auto& [key, weight] : table) sum = sum * 0.5 + weight + ramp;
    const Tensor reals = tensor({-0.0F, 0.1F, 1e-45F, 3.4028235e38F, 16777216.0F, std::bit_cast<float>(0xffc00123U),
                                 -std::numeric_limits<float>::infinity(), 1.0F, 2.0F});
    return {{reals, tensor({INT64_MIN, INT64_MAX}), tensor({true, false}), tensor({0.1, 5e-324}), reals.to(DType::f16),
             ones({count})},
            custom::shifted(sum, 0.1),
            std::nullopt};
  }
};

inline Graph resnet_graph() { return trace(resnet::ResNet18{}, spec<float, dim("batch", 2), 3, 32, 32>); }

inline Graph stream_graph() {
  return trace(Stream{}, spec<float, dim("time", 6), 4>, spec<float, dim("\"other\\", 6), 4>);
}

inline Graph awkward_graph() {
  constexpr auto two = spec<float, 2>;
  return trace(Awkward{}, method<"mix">(specs(two, two), specs(two, two, two), std::nullopt, dim("count", 5), 0.1F));
}

}  // namespace models
