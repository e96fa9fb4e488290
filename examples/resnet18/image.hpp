// Reading an image and preparing it as timm does for resnet18.a1_in1k.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <stb/stb_image.h>

#include <wick/wick.hpp>

namespace resnet {

inline constexpr int crop_size = 224;
inline constexpr int resized_size = 235;  ///< 224 / 0.95, rounded down.

/// Reads a JPEG or PNG as u8[height, width, 3].
inline wick::Tensor read_image(const std::string& path) {
  int width = 0, height = 0, channels = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels{stbi_load(path.c_str(), &width, &height, &channels, 3),
                                                         stbi_image_free};
  if (!pixels) throw std::runtime_error{path + " cannot be read as an image: " + stbi_failure_reason()};
  const std::span values{pixels.get(), static_cast<std::size_t>(std::int64_t{3} * height * width)};
  return wick::tensor(values, {height, width, 3});
}

/// Keys' cubic kernel, with a = -0.5.
inline double cubic(double distance) {
  const double x = std::abs(distance);
  if (x >= 2) return 0;
  return x < 1 ? 1 - 2.5 * x * x + 1.5 * x * x * x : 2 - 4 * x + 2.5 * x * x - 0.5 * x * x * x;
}

/// Resizes the last dimension of u8[3, rows, columns] to `size`, and keeps the `crop_size` columns in the middle.
///
/// A grey level here and there shows in the logits, so this rounds as Pillow does: weights to 22 bits, and each result
/// to a whole level. Doubles hold those sums exactly.
inline wick::Tensor resize_and_crop(const wick::Tensor& image, std::int64_t size) {
  const std::int64_t columns = image.size(2).value();
  const double scale = static_cast<double>(columns) / static_cast<double>(size);
  const double blur = std::max(scale, 1.0);  // A wider kernel keeps a shrinking image from aliasing.
  const double margin = std::nearbyint(static_cast<double>(size - crop_size) / 2);

  std::vector<wick::Tensor> result;
  for (int column = 0; column < crop_size; ++column) {
    const double centre = (margin + column + 0.5) * scale;
    const std::int64_t first = std::max<std::int64_t>(std::llround(centre - 2 * blur), 0);
    const std::int64_t last = std::min<std::int64_t>(std::llround(centre + 2 * blur), columns);
    std::vector<double> taps;
    for (std::int64_t source = first; source < last; ++source)
      taps.push_back(cubic((static_cast<double>(source) + 0.5 - centre) / blur));
    wick::Tensor weights = wick::tensor(taps, {last - first});
    weights = round(weights / weights.sum() * 0x1p22) / 0x1p22;
    result.push_back((image.slice(2, first, last) * weights).sum(2));
  }
  return clamp(floor(wick::stack(result, 2) + 0.5), 0.0, 255.0).to(wick::DType::u8);
}

/// u8[height, width, 3] -> f32[1, 3, 224, 224]: resizes the shorter side, crops the centre and normalises.
inline wick::Tensor preprocess(const wick::Tensor& pixels) {
  const std::int64_t height = pixels.size(0).value(), width = pixels.size(1).value();
  const std::int64_t shorter = std::min(height, width);
  wick::Tensor x = pixels.permute({2, 0, 1});
  x = resize_and_crop(x, resized_size * width / shorter).transpose(1, 2);
  x = resize_and_crop(x, resized_size * height / shorter).transpose(1, 2);

  const wick::Tensor mean = wick::tensor({0.485f, 0.456f, 0.406f}, {3, 1, 1});
  const wick::Tensor deviation = wick::tensor({0.229f, 0.224f, 0.225f}, {3, 1, 1});
  return ((x.to(wick::DType::f32) / 255 - mean) / deviation).unsqueeze(0);
}

}  // namespace resnet
