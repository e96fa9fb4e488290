// The compile-once switch. Define WICK_SEPARATE_COMPILATION for every file of a program, and include this header in
// exactly one of them: kernels, the runtime and the loaders are then compiled there and nowhere else.
#pragma once

#ifndef WICK_SEPARATE_COMPILATION
#error "define WICK_SEPARATE_COMPILATION in every file of the program that includes <wick/src.hpp>"
#endif

#include <wick/autograd/function.ipp>
#include <wick/autograd/function_context.ipp>
#include <wick/autograd/grad.ipp>
#include <wick/autograd/graph.ipp>
#include <wick/autograd/optim.ipp>
#include <wick/autograd/rule.ipp>
#include <wick/autograd/rules/table.ipp>
#include <wick/eager/eager.ipp>
#include <wick/graph/describe.ipp>
#include <wick/graph/edit.ipp>
#include <wick/graph/print.ipp>
#include <wick/graph/read.ipp>
#include <wick/graph/to_cpp.ipp>
#include <wick/graph/to_dot.ipp>
#include <wick/io/checkpoint.ipp>
#include <wick/io/npy.ipp>
#include <wick/io/weights.ipp>
#include <wick/jit/cache.ipp>
#include <wick/jit/capture.ipp>
#include <wick/jit/comptime.ipp>
#include <wick/jit/explanation.ipp>
#include <wick/jit/observation.ipp>
#include <wick/kernels/table.ipp>
#include <wick/lower/lower.ipp>
#include <wick/passes/passes.ipp>
#include <wick/runtime/code_table.ipp>
#include <wick/runtime/instance.ipp>
#include <wick/runtime/load.ipp>
#include <wick/runtime/profiler.ipp>
#include <wick/runtime/program.ipp>
#include <wick/runtime/save.ipp>
#include <wick/script/any_interface.ipp>
#include <wick/script/backend.ipp>
#include <wick/script/call_signature.ipp>
#include <wick/script/dispatch.ipp>
#include <wick/script/program_module.ipp>
#include <wick/script/run.ipp>
#include <wick/script/script_module.ipp>
#include <wick/script/script_run.ipp>
#include <wick/tensor/format.ipp>
#include <wick/tensor/log.ipp>
#include <wick/toolkit/insertion.ipp>
#include <wick/toolkit/interpreter.ipp>
#include <wick/toolkit/replace_pattern.ipp>
#include <wick/trace/replay.ipp>
