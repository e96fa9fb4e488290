// Tracing on the types of another graph's values.
#pragma once

#include <wick/trace/tracer.hpp>

namespace wick::detail {

/// A graph's named dimensions, declared in a new trace under the same labels.
class NamedSizes {
 public:
  NamedSizes(GraphTracer& tracer, const Ir& source) : tracer_{tracer} {
    for (const DimensionRecord& dimension : source.dimensions)
      sizes_.push(
          tracer.sizes.declare(source.text(dimension.name), dimension.bound, Type::first_named + sizes_.size()));
  }

  /// The type of one of that graph's values, as a placeholder of the new trace has it.
  Type traced(const Type& given) {
    Type type = tracer_.with_unknown_sizes(given);
    for (int dim = 0; dim < type.shape.rank; ++dim)
      if (given.label(dim) >= Type::first_named) type.shape[dim] = sizes_[given.label(dim) - Type::first_named];
    return type;
  }

 private:
  GraphTracer& tracer_;
  Pool<i64> sizes_;
};

}  // namespace wick::detail
