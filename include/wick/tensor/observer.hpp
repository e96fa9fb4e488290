// The seam through which differentiation sees what a function computes, be it run at once or traced.
#pragma once

#include <wick/core/pool.hpp>
#include <wick/tensor/handler.hpp>

namespace wick::detail {

class RegionWatcher;
struct NodeRecord;

class Observer {
 public:
  /// A primitive has run or been recorded. A result may be replaced by an equal tensor, here and in `left`.
  virtual void applied(const PrimitiveCall& call, Tensor* results) = 0;
  /// `result` is `operand`, by a way that is no operator.
  virtual void passed(const Tensor& operand, const Tensor& result) = 0;
  /// `results` come from something that has no gradient. `what` and `name` together say so in the error.
  virtual void left(std::string_view what, std::string_view name, const Pool<Tensor>& operands, Pool<Tensor>& results,
                    Location where) = 0;
  /// The same for the results of a graph, which holds the `forward` of the `Function` called `name` but no `backward`.
  virtual void lost_backward(std::string_view name, const Pool<Tensor>& sources, Pool<Tensor>& results) = 0;
  /// A node with regions is about to be traced. The result is null if that is of no interest.
  virtual Ref<RegionWatcher> watch_regions(const NodeRecord& node) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace wick::detail
