// What start_wick.cpp does, in ONNX Runtime.
#include <array>
#include <cstdio>
#include <span>

#include <onnxruntime_cxx_api.h>

int main(int /*argc*/, char** argv) {
  std::array<float, 64> x{};
  x.fill(1);
  const Ort::Env environment{ORT_LOGGING_LEVEL_ERROR};
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);
  Ort::Session session{environment, argv[1], options};
  const std::int64_t shape[] = {1, 64};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeCPU);
  const Ort::Value input = Ort::Value::CreateTensor(memory, x.data(), x.size(), shape, 2);
  const char* input_name = "input0";
  const char* output_name = "result";
  const auto outputs = session.Run(Ort::RunOptions{}, &input_name, &input, 1, &output_name, 1);
  for (const float y : std::span{outputs[0].GetTensorData<float>(), 10}) std::printf("%g ", y);
  std::puts("");
  std::fflush(stdout);
  std::getchar();
}
