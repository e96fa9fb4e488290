#pragma once

#include <wick/autograd/grad.ipp>
#include <wick/autograd/jacobian.hpp>

namespace wick::detail {

WICK_LAZY_DECL Pullback pullback_of(Span<Tensor* const> variables, const std::function<Pool<Tensor>()>& function,
                                    const Origin& origin) {
  require_differentiable(variables, origin);
  const auto tape = std::make_shared<Tape<>>(Tape<>::Kind::gradient, RegionRecorder<>::start);
  for (Tensor* variable : variables) *variable = tape->watch(*variable);
  Pool<Tensor> results = function();
  tape->stop();
  Pool<Tensor*> places;
  for (Tensor& result : results) places.push(&result);
  require_differentiable(places, origin);
  if (tape->may_fail())
    for (const Tensor& result : results) keep_computed(sum(result), origin.where);

  return [tape, origin, outputs = Tensors(results.begin(), results.end())](const Pool<Tensor>& cotangents) {
    Tensors given;
    for (const Tensor& output : outputs) {
      const Tensor& cotangent = cotangents[static_cast<int>(given.size())];
      if (!cotangent.defined()) raise_at(origin, undefined_cause);
      const Composite composite{"vjp", {output, origin.where}};
      require_target_shape(output, cotangent, "a cotangent has the shape of its result");
      given.push_back(cotangent.to(output.dtype()));
    }
    return run_backward(*tape, [&](BackwardPass& pass) { return tape->pull_and_keep(outputs, {given, {}}, pass); })
        .gradients;
  };
}

WICK_LAZY_DECL std::vector<Tensor> jacobians_of(Span<Tensor* const> variables, const std::function<Tensor()>& function,
                                                Location where) {
  Tensor result;
  const auto listed = [](const Tensor& tensor) {
    Pool<Tensor> list;
    list.push(tensor);
    return list;
  };
  // The caller moves the variables into the function.
  Tensors originals;
  for (const Tensor* variable : variables) originals.push_back(*variable);
  const Pullback pullback = pullback_of(variables, [&] { return listed(result = function()); }, {"jacobian", where});

  const Composite composite{"jacobian", {result, where}};
  const Shape shape = result.shape(where);
  const i64 count = shape.numel();
  const Tensor positions = reshape(arange(count), shape);
  std::vector<Tensors> rows(originals.size());
  for (i64 row = 0; row < count; ++row) {
    const Tensors gradients = pullback(listed(positions == row));
    for (std::size_t index = 0; index < rows.size(); ++index) rows[index].push_back(gradients[index]);
  }
  Tensors jacobians;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    Sizes sizes = shape;
    for (const Size& size : originals[index].sizes()) sizes.push(size);
    jacobians.push_back(count == 0 ? zeros(sizes, originals[index].dtype()) : reshape(stack(rows[index]), sizes));
  }
  return jacobians;
}

}  // namespace wick::detail
