// `import_model`, and the module that it gives.
#pragma once

#include <memory>
#include <variant>

#include <wick/module/module.hpp>
#include <wick/platform/path.hpp>
#include <wick/trace/trace.hpp>

namespace wick {

/// A compiled program plans memory for the largest that each dynamic size can be. Eager calls need no bounds.
struct ImportOptions {
  /// By the name that the file gives a size, or as `input.0` for a dimension of an input. They override the file's.
  std::vector<Dimension> bounds{};
  /// For every other size that the file does not bound, also one that the model computes from elements.
  std::optional<std::int64_t> default_bound{};
};

namespace detail::importer {

struct Model;
struct Scope;

/// The members and the submodules of one module of the exported model.
struct Children {
  using wick_spliced = void;
  using Slot = std::variant<Parameter, Buffer, State, Attribute<bool>, Attribute<std::int64_t>, Attribute<double>>;

  std::vector<std::pair<std::string, Slot>> slots;
  std::vector<std::string> scope_names;
  std::vector<Scope> scopes;

  template <class Self, class Visitor>
  static void wick_splice(Self& self, Visitor& visitor) {
    for (auto& slot : self.slots)
      std::visit([&](auto& member) { visit_child(visitor, {.key = slot.first}, member); }, slot.second);
    for (std::size_t index = 0; index < self.scopes.size(); ++index)
      visit_child(visitor, {.key = self.scope_names[index]}, self.scopes[index]);
  }
};

struct Scope {
  Children children;
  WICK_MODULE(Scope, children);
};

}  // namespace detail::importer

/// An exported model as a module. Its inputs and results are flat lists of tensors, in the file's order, and its
/// parameters and buffers have the paths that they had in PyTorch. A copy has weights of its own.
class Imported {
 public:
  // These are public only so that they can be reflected.
  detail::importer::Children wick_members;
  std::optional<Generator> wick_generator;  ///< If the model draws random numbers.
  std::int64_t wick_fingerprint = 0;        ///< Of the code, so that two models never have one concrete type.
  std::shared_ptr<const detail::importer::Model> wick_model;
  WICK_MODULE(Imported, wick_members, wick_generator, wick_fingerprint, ignore(wick_model));

  /// A number among the inputs or results is a tensor without dimensions. The new values of the inputs that the model
  /// writes follow its own results.
  std::vector<Tensor> forward(const std::vector<Tensor>& inputs) const { return run("forward", inputs); }

  /// Any method of a .ptl file.
  WICK_DECL std::vector<Tensor> run(std::string_view method, const std::vector<Tensor>& inputs) const;
  std::vector<Tensor> run(std::string_view method, const std::vector<Tensor>& inputs) {
    detail::MutableCall call{*this};  // NOLINT(misc-const-correctness): the context changes it.
    return std::as_const(*this).run(method, inputs);
  }

  WICK_DECL std::vector<std::string> input_names(std::string_view method = "forward") const;

  /// The file's format, ports and operators, as lines of text.
  WICK_DECL std::string describe() const;

  /// What `compile` takes the inputs to be. It is an error if the file does not say, or if a size has no bound.
  WICK_DECL std::vector<Spec> input_specs(std::string_view method = "forward") const;
};

/// Reads a .pt2, ONNX or .ptl file, which is told by its content. Nothing in it is executed. One `Error` lists all that
/// wick does not support.
WICK_DECL Imported import_model(const detail::FilePath& path, const ImportOptions& options = {});

namespace detail::importer {

/// Whether the file is in a format for `import_model`, and not a checkpoint or anything else.
WICK_DECL bool holds_model(const std::string& path);

/// `import_model` for a file's bytes, which cannot name external data.
WICK_DECL Imported import_bytes(std::string_view bytes, const ImportOptions& options = {});

/// Unless it `is_canonical`, the graph's nodes stay in the order of the file.
WICK_DECL Graph trace_method(const Imported& module, std::string_view name, const std::vector<Spec>& specs,
                             bool is_canonical = true);

WICK_DECL std::string write_header(const Imported& module, const std::vector<Spec>& specs, std::string_view name);

/// Adds a spec or an example, or a vector of either.
template <class T>
void add_specs(std::vector<Spec>& specs, const T& given) {
  if constexpr (TensorLike<T>) specs.push_back({given.dtype(), given.shape()});
  else if constexpr (Vector<T>)
    for (const auto& item : given) add_specs(specs, item);
  else specs.push_back(given);
}

template <class T>
concept InputSpecs = TensorSpec<T> || (Vector<T> && TensorSpec<typename T::value_type>);

}  // namespace detail::importer

/// Records the model for the file's specs or for those given, which are specs or examples, or a vector of them. The
/// graph's inputs and outputs have the file's names. `compile` and `script` take the same arguments.
template <detail::importer::InputSpecs... Specs>
Graph trace(const Imported& module, const Specs&... specs) {
  std::vector<Spec> given;
  (detail::importer::add_specs(given, specs), ...);
  return detail::importer::trace_method(module, "forward", sizeof...(Specs) == 0 ? module.input_specs() : given);
}

template <detail::Literal Name, class... Specs>
Graph trace(const Imported& module, const detail::MethodRequest<Name, Specs...>& request) {
  std::vector<Spec> given;
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (detail::importer::add_specs(given, detail::item_of<Index>(request.specs)), ...);
  }(std::index_sequence_for<Specs...>{});
  return detail::importer::trace_method(module, Name.view(),
                                        sizeof...(Specs) == 0 ? module.input_specs(Name.view()) : given);
}

/// A header that defines `name::Module`, with a struct for each module of the model. It takes the checkpoint that
/// `save_weights(module, path)` writes.
inline std::string to_cpp(const Imported& module, std::string_view name = "generated") {
  return detail::importer::write_header(module, module.input_specs(), name);
}

/// The same for a file that has no specs, or for other ones.
template <detail::TensorSpec S>
std::string to_cpp(const Imported& module, const std::vector<S>& specs, std::string_view name = "generated") {
  std::vector<Spec> given;
  detail::importer::add_specs(given, specs);
  return detail::importer::write_header(module, given, name);
}

}  // namespace wick
