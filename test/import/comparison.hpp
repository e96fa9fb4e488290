// Holds an imported model to a reference. A case is a folder that references.py wrote: model files, `settings`, and
// for each call K the arrays `inputK_0.npy`, ... and `expectedK_0.npy`, ...
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <wick/import.hpp>

namespace comparison {

using Tensors = std::vector<wick::Tensor>;

struct Case {
  std::vector<Tensors> inputs;
  std::vector<Tensors> expected;
  std::vector<std::filesystem::path> models;
  double rtol = 0;
  double atol = 0;
  std::int64_t bound = 0;

  explicit Case(const std::filesystem::path& folder) {
    std::ifstream{folder / "settings"} >> rtol >> atol >> bound;
    const auto arrays = [&](const std::string& stem) {
      Tensors all;
      for (std::filesystem::path path; exists(path = folder / (stem + '_' + std::to_string(all.size()) + ".npy"));)
        all.push_back(wick::load_npy(path));
      return all;
    };
    for (Tensors next; !(next = arrays("expected" + std::to_string(inputs.size()))).empty();) {
      inputs.push_back(arrays("input" + std::to_string(inputs.size())));
      expected.push_back(next);
    }
    for (const auto& entry : std::filesystem::directory_iterator{folder})
      if (const auto type = entry.path().extension(); type == ".pt2" || type == ".onnx" || type == ".ptl")
        models.push_back(entry.path());
    std::ranges::sort(models);
  }

  wick::Imported open(const std::filesystem::path& model) const {
    return wick::import_model(model, {.default_bound = bound});
  }

  /// The file's specs, or the calls' if it has none.
  std::vector<wick::Spec> specs_for(const wick::Imported& net, const std::filesystem::path& model) const {
    return model.extension() == ".ptl" ? specs() : net.input_specs();
  }

  wick::Program compile(const wick::Imported& net, const std::filesystem::path& model) const {
    return wick::compile(net, specs_for(net, model));
  }

  /// Makes the calls in order, and says how the first wrong result differs. The text is empty if all are right.
  template <class Function>
  std::string difference(Function call) const {
    std::ostringstream text;
    if (inputs.empty()) text << "the case has no calls";
    for (std::size_t round = 0; round < inputs.size() && text.str().empty(); ++round) {
      const Tensors results = call(inputs[round]);
      if (results.size() != expected[round].size()) return std::to_string(results.size()) + " results";
      for (std::size_t index = 0; index < results.size(); ++index)
        if (const std::string how = difference(results[index], expected[round][index]); !how.empty())
          text << "call " << round << ", result " << index << ": " << how << ". ";
    }
    return text.str();
  }

  std::string eager_difference(wick::Imported net) const {
    return difference([&](const Tensors& given) { return net(given); });
  }

  /// Of the program once it is saved and loaded again.
  std::string saved_difference(const wick::Program& program, const std::filesystem::path& scratch) const {
    program.save(scratch);
    wick::Instance instance{*wick::Program::load(scratch)};
    return difference([&](const Tensors& given) { return instance.run<Tensors>(given); });
  }

 private:
  /// A size that differs between the calls is dynamic, and sizes that always agree are one.
  std::vector<wick::Spec> specs() const {
    std::vector<wick::Spec> all;
    for (const wick::Tensor& first : inputs.at(0)) {
      wick::Spec spec{first.dtype(), first.shape()};
      for (int dim = 0; dim < first.dim(); ++dim) {
        const std::int64_t last = inputs.back()[all.size()].shape()[dim];
        wick::Dimension& size = spec.dimensions.list[dim];
        if (size.size == last) continue;
        ("n" + std::to_string(size.size) + '_' + std::to_string(last)).copy(size.name, wick::Dimension::max_name);
        size.size = bound;
      }
      all.push_back(spec);
    }
    return all;
  }

  std::string difference(const wick::Tensor& given, const wick::Tensor& wanted) const {
    std::ostringstream text;
    if (given.dtype() != wanted.dtype() || given.shape() != wanted.shape()) {
      text << given.dtype() << given.shape() << " against " << wanted.dtype() << wanted.shape();
      return text.str();
    }
    if (!wick::issubdtype(given.dtype(), wick::np::floating)) return all(given == wanted) ? "" : "integers differ";
    const wick::Tensor a = given.to(wick::DType::f64);
    const wick::Tensor b = wanted.to(wick::DType::f64);
    for (std::size_t at = 0; at < a.span<double>().size(); ++at) {
      const double x = a.span<double>()[at];
      const double y = b.span<double>()[at];
      if (x == y || (std::isnan(x) && std::isnan(y)) ||
          (std::isfinite(y) && std::abs(x - y) <= atol + rtol * std::abs(y)))
        continue;
      text << x << " against " << y << " at " << at;
      break;
    }
    return text.str();
  }
};

}  // namespace comparison
