// The inputs or the results of a function in an image, in the terms of a graph.
#pragma once

#include <wick/bytecode/decode.hpp>
#include <wick/core/pool.hpp>

namespace wick::detail {

/// `ports` are the inputs or the outputs of `function`.
inline List<Type> port_types(const bytecode::Image& image, const bytecode::Function& function, bytecode::Range ports) {
  List<Type> types;
  for (const bytecode::Port& port : entries(image.ports, ports))
    types.push_back(register_type(image, function, port.reg));
  return types;
}

/// `lengths` are a function's input layout or its output layout.
inline Pool<int> port_layout(const bytecode::Image& image, bytecode::Range lengths) {
  Pool<int> layout;
  for (const bytecode::Index length : entries(image.indices, lengths)) layout.push(static_cast<int>(length));
  return layout;
}

}  // namespace wick::detail
