// Which PyTorch module an ONNX node came from, as far as the exporter says.
#pragma once

#include <wick/import/builder.hpp>
#include <wick/import/onnx/message.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

/// The texts of a Python list: `['', 'layer1', 'layer1.0']`.
inline std::vector<std::string_view> quoted_in(std::string_view list) {
  std::vector<std::string_view> texts;
  const std::vector<std::string_view> pieces = pieces_of(list, '\'');
  for (std::size_t index = 1; index + 1 < pieces.size(); index += 2) texts.push_back(pieces[index]);
  return texts;
}

/// The frame of a node, or `otherwise`.
inline int frame_of(const Message& node, ModelBuilder& builder, int otherwise) {
  int frame = 0;
  // The newer exporter lists the modules' paths and classes, and then the node itself.
  const std::vector<std::string_view> paths = quoted_in(node.entry(node_proto::metadata, "pkg.torch.onnx.name_scopes"));
  const std::vector<std::string_view> classes =
      quoted_in(node.entry(node_proto::metadata, "pkg.torch.onnx.class_hierarchy"));
  builder.require_shallow(paths.size(), "modules");
  for (std::size_t index = 0; index + 1 < paths.size(); ++index) {
    if (paths[index].starts_with("_empty_nn_module_stack")) return otherwise;
    const int scope = builder.scope_at(paths[index]);
    if (index < classes.size()) builder.model.scopes[static_cast<std::size_t>(scope)].class_name = classes[index];
    if (scope > 0) frame = builder.frame_at(frame, scope, paths[index]);
  }
  if (!paths.empty()) return frame;

  // The older one names a node `/layer1/layer1.0/conv1/Conv`, where an item of a list repeats the list's name.
  const std::string_view name = node.text(node_proto::name);
  if (!name.starts_with('/')) return otherwise;
  int scope = 0;
  std::string_view previous;
  for (const std::string_view step : pieces_of(name.substr(1, std::max<std::size_t>(name.rfind('/'), 1) - 1), '/')) {
    const bool repeats =
        !previous.empty() && step.starts_with(previous) && step.substr(previous.size()).starts_with('.');
    for (const std::string_view child : pieces_of(step.substr(repeats ? previous.size() + 1 : 0), '.'))
      scope = builder.child_of(scope, child);
    if (scope > 0) frame = builder.frame_at(frame, scope, step);
    previous = step;
  }
  return frame;
}

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
