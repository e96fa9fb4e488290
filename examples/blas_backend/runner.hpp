// The running half of the back end, which is all that a program needs to load the file.
#pragma once

#include <algorithm>
#include <climits>
#include <cstring>
#include <vector>

#include <cblas.h>

#include <wick/runtime.hpp>

namespace blas {

/// A blob is a row of these, each followed by its weight [outputs, inputs] and its bias [outputs], as floats.
struct LayerHeader {
  wick::DebugHandle handle = 0;
  std::int32_t inputs = 0;
  std::int32_t outputs = 0;
  std::uint32_t has_relu = 0;
};

class Runner {
 public:
  static constexpr std::string_view name = "blas";

  static wick::Result<Runner> load(std::span<const unsigned char> blob) {
    Runner runner;
    while (blob.size() >= sizeof(LayerHeader)) {
      LayerHeader header;
      std::memcpy(&header, blob.data(), sizeof header);
      blob = blob.subspan(sizeof header);
      const std::int64_t weights = std::int64_t{header.inputs} * header.outputs;
      if (header.inputs < 1 || header.outputs < 1 || weights + header.outputs > std::ssize(blob) / 4)
        return wick::Status::failure("layer ", runner.layers_.size(), " of the blob is damaged");
      const auto* weight = reinterpret_cast<const float*>(blob.data());
      runner.layers_.push_back({header, weight, weight + weights});
      blob = blob.subspan(static_cast<std::size_t>(weights + header.outputs) * sizeof(float));
    }
    if (!blob.empty()) return wick::Status::failure("the blob ends in the middle of a layer");
    return runner;
  }

  wick::Status run(wick::BackendCall& call) {
    if (call.inputs().size() != 1) return wick::Status::failure("it takes one input");
    wick::View x = call.inputs()[0];
    for (const Layer& layer : layers_) {
      const auto [handle, inputs, outputs, has_relu] = layer.header;
      wick::Shape shape = x.shape();
      if (x.dtype() != wick::DType::f32 || shape.rank == 0 || shape[shape.rank - 1] != inputs)
        return call.fail(handle, "expected ", inputs, " f32 features, but got ", x.dtype(), shape);
      const std::int64_t rows = shape.numel() / inputs;
      if (rows > INT_MAX) return call.fail(handle, "CBLAS cannot count ", rows, " rows");

      next_.clear();
      for (std::int64_t row = 0; row < rows; ++row) next_.insert(next_.end(), layer.bias, layer.bias + outputs);
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, static_cast<int>(rows), outputs, inputs, 1,
                  x.span<float>().data(), inputs, layer.weight, inputs, 1, next_.data(), outputs);
      if (has_relu != 0) std::ranges::replace_if(next_, [](float value) { return value < 0; }, 0.F);

      current_.swap(next_);
      shape[shape.rank - 1] = outputs;
      x = {current_.data(), shape};
    }
    return call.give(x);
  }

 private:
  struct Layer {
    LayerHeader header;
    const float* weight;  ///< In the blob, which outlives the runner.
    const float* bias;
  };

  std::vector<Layer> layers_;
  std::vector<float> current_;
  std::vector<float> next_;
};

}  // namespace blas
