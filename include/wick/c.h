/* The runtime for C99, and for every language that can call C. <wick/src/c.hpp> implements it.
 *
 * A function that returns `WickCode` takes a `WickError` last, which may be null. No other pointer may be null unless
 * its comment says so. After a failure the results are left as they were. Text is UTF-8 and ends with a zero. */
#ifndef WICK_C_H
#define WICK_C_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <stdint.h>

/* WICK_C_EXPORTS is defined only where the library is compiled. */
#if !defined(WICK_C_EXPORTS)
#define WICK_C_API
#elif defined(_WIN32)
#define WICK_C_API __declspec(dllexport)
#else
#define WICK_C_API __attribute__((used, visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum { WICK_MAX_RANK = 8, WICK_ERROR_BYTES = 1024 };

typedef int32_t WickCode;
enum {
  WICK_OK = 0,
  WICK_BAD_ARGUMENT = 1,  /* A null pointer, an index out of range, or an unknown name. Nothing has changed. */
  WICK_BAD_TENSOR = 2,    /* The wrong dtype, rank, shape or number of tensors, or null data. Nothing has changed. */
  WICK_LOAD_FAILED = 3,   /* The file is unreadable, damaged or too large, or it needs C++ code. */
  WICK_CREATE_FAILED = 4, /* The options are out of range, or there is not enough memory or threads for an instance. */
  WICK_RUN_FAILED = 5     /* An operator or a check failed, the budget ran out, or the instance needs a reset. */
};

/* A bool has one byte. */
typedef int32_t WickDType;
enum { WICK_F32, WICK_F64, WICK_I32, WICK_I64, WICK_U8, WICK_BOOL, WICK_F16, WICK_BF16 };

/* The caller owns it, so that failing allocates nothing. Success makes the message empty. */
typedef struct WickError {
  char message[WICK_ERROR_BYTES];
} WickError;

/* Row-major elements that somebody else owns. `data` may be null if there are none. */
typedef struct WickTensor {
  const void* data;
  WickDType dtype;
  int32_t rank;
  int64_t shape[WICK_MAX_RANK];
} WickTensor;

typedef struct WickProgramInfo {
  uint64_t arena_bytes; /* The memory that each instance has for inputs, temporaries and outputs. */
  uint32_t method_count;
  uint32_t slot_count;
  int32_t realtime; /* 0 if the program prints, which allocates. */
} WickProgramInfo;

typedef struct WickMethodInfo {
  const char* name;
  const char* schema; /* encode(Tensor x, int k=3) -> Tensor */
  uint32_t input_count;
  uint32_t output_count;
} WickMethodInfo;

/* An input, an output or a slot. */
typedef struct WickTensorInfo {
  const char* name;
  WickDType dtype;
  int32_t rank;
  int64_t shape[WICK_MAX_RANK];       /* For a dynamic dimension, its upper bound. */
  const char* dynamic[WICK_MAX_RANK]; /* The name of a dynamic dimension, and null for a fixed one. */
  int32_t has_default;                /* A call may leave out this input and those after it. */
} WickTensorInfo;

/* All zeros are the defaults. */
typedef struct WickOptions {
  uint64_t instruction_budget; /* A call fails soon after this many instructions. 0 is no limit. */
  int32_t threads;             /* From 1 to 256, the caller included. 0 is 1. */
  int32_t flush_denormals;     /* Unless 0, every operator takes denormals for zero. */
} WickOptions;

/* Bytecode with its weights. It never changes, and any thread may use it. */
typedef struct WickProgram WickProgram;
/* A program's running state. It keeps the program alive, and belongs to one thread at a time. */
typedef struct WickInstance WickInstance;

/* Reads and verifies a .wick file. */
WICK_C_API WickCode wick_load(const char* path, WickProgram** program, WickError* error);
/* The same for a file's bytes, at any alignment. It copies them. */
WICK_C_API WickCode wick_load_bytes(const void* bytes, uint64_t size, WickProgram** program, WickError* error);
/* Accepts null. Instances of the program stay usable. */
WICK_C_API void wick_destroy_program(WickProgram* program);

/* Methods, inputs, outputs and slots are numbered from 0. The text is valid until the program is destroyed. */
WICK_C_API WickCode wick_describe(const WickProgram* program, WickProgramInfo* info, WickError* error);
WICK_C_API WickCode wick_describe_method(const WickProgram* program, uint32_t method, WickMethodInfo* info,
                                         WickError* error);
WICK_C_API WickCode wick_describe_input(const WickProgram* program, uint32_t method, uint32_t input,
                                        WickTensorInfo* info, WickError* error);
WICK_C_API WickCode wick_describe_output(const WickProgram* program, uint32_t method, uint32_t output,
                                         WickTensorInfo* info, WickError* error);
WICK_C_API WickCode wick_describe_slot(const WickProgram* program, uint32_t slot, WickTensorInfo* info,
                                       WickError* error);
WICK_C_API WickCode wick_find_method(const WickProgram* program, const char* name, uint32_t* method, WickError* error);
WICK_C_API WickCode wick_find_slot(const WickProgram* program, const char* name, uint32_t* slot, WickError* error);

/* Allocates all the memory that the instance will ever use. `options` may be null. */
WICK_C_API WickCode wick_create(const WickProgram* program, const WickOptions* options, WickInstance** instance,
                                WickError* error);
/* Accepts null. */
WICK_C_API void wick_destroy_instance(WickInstance* instance);

/* The rest never allocate, lock or enter the system, from the first call on and when they fail. The exception is
 * `wick_invoke` with several threads, or of a program that prints. */

/* Copies a value of the slot's dtype and shape. */
WICK_C_API WickCode wick_set(WickInstance* instance, uint32_t slot, const WickTensor* value, WickError* error);
/* Runs a method. `inputs` may be null if `count` is 0. WICK_RUN_FAILED leaves no outputs, and if a slot had been
 * written by then, the instance refuses to run until it is reset. */
WICK_C_API WickCode wick_invoke(WickInstance* instance, uint32_t method, const WickTensor* inputs, uint32_t count,
                                WickError* error);
/* An output of the last call. Its data is the instance's, and is valid until the next `wick_invoke`. */
WICK_C_API WickCode wick_read_output(const WickInstance* instance, uint32_t output, WickTensor* value,
                                     WickError* error);
/* The slot's own memory, which later calls change. */
WICK_C_API WickCode wick_read_slot(const WickInstance* instance, uint32_t slot, WickTensor* value, WickError* error);
/* Makes the instance as it was when new. */
WICK_C_API WickCode wick_reset(WickInstance* instance, WickError* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
