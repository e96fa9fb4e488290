#pragma once

#include <wick/autograd/derivative.hpp>
#include <wick/autograd/function_context.hpp>

namespace wick {

WICK_DECL void FunctionContext::queue_callback(std::function<void()> callback) const {
  auto* pass = static_cast<detail::BackwardPass*>(pass_.get());
  if (pass == nullptr || !pass->is_running) fail("queue_callback", "it can be called only during a backward pass");
  if (!callback) fail("queue_callback", "the callback is empty");
  pass->callbacks.push_back(std::move(callback));
}

}  // namespace wick
