/* A C99 program runs modules-1.wick, whose path is the argument. The answers are PyTorch's, from modules-1.calls. */
#include <math.h>
#include <string.h>

#include "check.h"

#define SUCCEEDS(call) CHECK((call) == WICK_OK && error.message[0] == 0)
#define FAILS(code, text, call) CHECK((call) == (code) && strstr(error.message, text))
#define IS_NULL(name, call) FAILS(WICK_BAD_ARGUMENT, "'" name "' is null", call)

static const float first[3] = {1.375f, 1.625f, -0.5625f}, first_sum[3] = {4.75f, 5.25f, 0.875f};
static const float second[3] = {-1.75f, 1.75f, -0.9375f}, second_sum[3] = {1.25f, 8.75f, -1.0f};
static const float both_peak[3] = {1.375f, 1.75f, -0.5625f}, mixed[3] = {1, -2, 5};

static WickTensor three(const float* data) {
  const WickTensor tensor = {data, WICK_F32, 1, {3}};
  return tensor;
}

static int holds(WickTensor tensor, const float* expected) {
  const float* const data = tensor.data;
  if (tensor.dtype != WICK_F32 || tensor.rank != 1 || tensor.shape[0] != 3) return 0;
  for (int index = 0; index < 3; ++index)
    if (!(fabsf(data[index] - expected[index]) <= 1e-5f * (1 + fabsf(expected[index])))) return 0;
  return 1;
}

static WickTensor output_of(const WickInstance* instance) {
  WickTensor value;
  SUCCEEDS(wick_read_output(instance, 0, &value, &error));
  return value;
}

static WickTensor slot_of(const WickInstance* instance, uint32_t slot) {
  WickTensor value;
  SUCCEEDS(wick_read_slot(instance, slot, &value, &error));
  return value;
}

static uint32_t method_of(const WickProgram* program, const char* name) {
  uint32_t method = 0;
  SUCCEEDS(wick_find_method(program, name, &method, &error));
  return method;
}

static WickCode call(WickInstance* instance, uint32_t method, WickTensor input) {
  return wick_invoke(instance, method, &input, 1, &error);
}

/* The bytes are at an odd address, and are wiped as soon as they are loaded. */
static WickProgram* load_a_copy(const char* path) {
  static unsigned char room[1 << 16];
  unsigned char* const bytes = room + 1;
  WickProgram* program = NULL;
  FILE* const file = fopen(path, "rb");
  CHECK(file);
  const size_t size = fread(bytes, 1, sizeof room - 1, file);
  fclose(file);

  FAILS(WICK_LOAD_FAILED, "no such.wick", wick_load("no such.wick", &program, &error));
  FAILS(WICK_LOAD_FAILED, "out of memory", wick_load_bytes(bytes, UINT64_MAX, &program, &error));
  for (size_t cut = 0; cut < size; cut += 97)
    CHECK(wick_load_bytes(bytes, cut, &program, &error) == WICK_LOAD_FAILED && error.message[0]);
  bytes[0] ^= 1;
  CHECK(wick_load_bytes(bytes, size, &program, NULL) == WICK_LOAD_FAILED);
  bytes[0] ^= 1;
  IS_NULL("path", wick_load(NULL, &program, &error));
  IS_NULL("program", wick_load(path, NULL, &error));
  IS_NULL("bytes", wick_load_bytes(NULL, size, &program, &error));
  IS_NULL("program", wick_load_bytes(bytes, size, NULL, &error));
  CHECK(program == NULL);

  SUCCEEDS(wick_load_bytes(bytes, size, &program, &error));
  memset(room, 0xff, sizeof room);
  return program;
}

static void describe(const WickProgram* program) {
  const uint32_t running = method_of(program, "running");
  WickProgramInfo all;
  WickMethodInfo method;
  WickTensorInfo port;
  uint32_t slot = 0;
  SUCCEEDS(wick_describe(program, &all, &error));
  CHECK(all.realtime && all.arena_bytes > 0);
  SUCCEEDS(wick_describe_method(program, running, &method, &error));
  CHECK(!strcmp(method.name, "running") && strstr(method.schema, "running(Tensor"));
  CHECK(method.input_count == 1 && method.output_count == 2);
  SUCCEEDS(wick_describe_input(program, running, 0, &port, &error));
  CHECK(port.dtype == WICK_F32 && port.rank == 2 && port.shape[0] == 8 && port.shape[1] == 3 && !port.has_default);
  CHECK(!strcmp(port.dynamic[0], "rows") && !port.dynamic[1]);
  SUCCEEDS(wick_describe_input(program, method_of(program, "amplify"), 3, &port, &error));
  CHECK(port.dtype == WICK_I64 && port.rank == 0 && port.has_default);
  SUCCEEDS(wick_describe_output(program, running, 0, &port, &error));
  CHECK(port.rank == 1 && port.shape[0] == 3);
  SUCCEEDS(wick_find_slot(program, "gain", &slot, &error));
  SUCCEEDS(wick_describe_slot(program, slot, &port, &error));
  CHECK(!strcmp(port.name, "gain") && port.dtype == WICK_F64 && port.rank == 0);

  FAILS(WICK_BAD_ARGUMENT, "no method", wick_describe_method(program, all.method_count, &method, &error));
  FAILS(WICK_BAD_ARGUMENT, "no method", wick_describe_input(program, all.method_count, 0, &port, &error));
  FAILS(WICK_BAD_ARGUMENT, "no method", wick_describe_output(program, UINT32_MAX, 0, &port, &error));
  FAILS(WICK_BAD_ARGUMENT, "no input 1", wick_describe_input(program, running, 1, &port, &error));
  FAILS(WICK_BAD_ARGUMENT, "no output 2", wick_describe_output(program, running, 2, &port, &error));
  FAILS(WICK_BAD_ARGUMENT, "no slot", wick_describe_slot(program, all.slot_count, &port, &error));
  FAILS(WICK_BAD_ARGUMENT, "forward", wick_find_method(program, "backward", &slot, &error));
  FAILS(WICK_BAD_ARGUMENT, "gain", wick_find_slot(program, "loss", &slot, &error));
  IS_NULL("program", wick_describe(NULL, &all, &error));
  IS_NULL("program", wick_describe_method(NULL, 0, &method, &error));
  IS_NULL("program", wick_describe_input(NULL, 0, 0, &port, &error));
  IS_NULL("program", wick_describe_output(NULL, 0, 0, &port, &error));
  IS_NULL("program", wick_describe_slot(NULL, 0, &port, &error));
  IS_NULL("program", wick_find_method(NULL, "forward", &slot, &error));
  IS_NULL("program", wick_find_slot(NULL, "gain", &slot, &error));
  IS_NULL("info", wick_describe(program, NULL, &error));
  IS_NULL("info", wick_describe_method(program, 0, NULL, &error));
  IS_NULL("info", wick_describe_input(program, running, 0, NULL, &error));
  IS_NULL("info", wick_describe_output(program, running, 0, NULL, &error));
  IS_NULL("info", wick_describe_slot(program, 0, NULL, &error));
  IS_NULL("name", wick_find_method(program, NULL, &slot, &error));
  IS_NULL("name", wick_find_slot(program, NULL, &slot, &error));
  IS_NULL("method", wick_find_method(program, "forward", NULL, &error));
  IS_NULL("slot", wick_find_slot(program, "gain", NULL, &error));
  CHECK(!strcmp(port.name, "gain") && !strcmp(method.name, "running"));
}

static void try_options(const WickProgram* program) {
  const float endless[3] = {INFINITY, 0, 0}, halved[3] = {0.125f, -0.25f, 0.625f}, tiny[3] = {1e-40f, 0, 0};
  const uint32_t halve = method_of(program, "halve"), branch = method_of(program, "branch");
  WickOptions options = {1000, -1, 0};
  WickInstance* instance = NULL;
  WickTensor value;
  FAILS(WICK_CREATE_FAILED, "threads is -1", wick_create(program, &options, &instance, &error));
  IS_NULL("program", wick_create(NULL, NULL, &instance, &error));
  IS_NULL("instance", wick_create(program, NULL, NULL, &error));
  CHECK(instance == NULL);

  for (int flushes = 0; flushes < 2; ++flushes) {
    options.threads = 2 * flushes;
    options.flush_denormals = flushes;
    SUCCEEDS(wick_create(program, &options, &instance, &error));
    FAILS(WICK_RUN_FAILED, "budget of 1000", call(instance, halve, three(endless)));
    FAILS(WICK_BAD_ARGUMENT, "no output 0", wick_read_output(instance, 0, &value, &error));
    SUCCEEDS(call(instance, halve, three(mixed)));
    CHECK(holds(output_of(instance), halved));
    /* It doubles numbers whose sum is positive, and subtracts 1 from others. */
    SUCCEEDS(call(instance, branch, three(tiny)));
    CHECK(((const float*)output_of(instance).data)[1] == (flushes ? -1 : 0));
    wick_destroy_instance(instance);
  }
}

static void refuse(WickInstance* instance, uint32_t method, uint32_t slot) {
  const WickTensor bad[] = {
      {NULL, WICK_F32, 1, {3}},   {mixed, WICK_I32, 1, {3}},         {mixed, 256, 1, {3}},
      {mixed, -1, 1, {3}},        {mixed, WICK_F32, 0, {3}},         {mixed, WICK_F32, 2, {3, 1}},
      {mixed, WICK_F32, 9, {3}},  {mixed, WICK_F32, -1, {3}},        {mixed, WICK_F32, 1, {2}},
      {mixed, WICK_F32, 1, {-3}}, {mixed, WICK_F32, 1, {INT64_MAX}}, {mixed, WICK_F32, INT32_MAX, {3}},
  };
  WickTensor good[2] = {three(mixed), three(mixed)};
  for (size_t index = 0; index < sizeof bad / sizeof *bad; ++index) {
    CHECK(call(instance, method, bad[index]) == WICK_BAD_TENSOR && error.message[0]);
    FAILS(WICK_BAD_TENSOR, "peak", wick_set(instance, slot, &bad[index], &error));
  }
  FAILS(WICK_BAD_TENSOR, "accumulate", wick_invoke(instance, method, NULL, 0, &error));
  FAILS(WICK_BAD_TENSOR, "too many", wick_invoke(instance, method, good, 2, &error));
  FAILS(WICK_BAD_ARGUMENT, "no method", wick_invoke(instance, UINT32_MAX, good, 1, &error));
  FAILS(WICK_BAD_ARGUMENT, "no slot", wick_set(instance, UINT32_MAX, good, &error));
  FAILS(WICK_BAD_ARGUMENT, "no slot", wick_read_slot(instance, UINT32_MAX, good, &error));
  FAILS(WICK_BAD_ARGUMENT, "no output 1", wick_read_output(instance, 1, good, &error));
  IS_NULL("instance", wick_invoke(NULL, method, good, 1, &error));
  IS_NULL("instance", wick_set(NULL, slot, good, &error));
  IS_NULL("instance", wick_read_slot(NULL, slot, good, &error));
  IS_NULL("instance", wick_read_output(NULL, 0, good, &error));
  IS_NULL("instance", wick_reset(NULL, &error));
  IS_NULL("inputs", wick_invoke(instance, method, NULL, 1, &error));
  IS_NULL("value", wick_set(instance, slot, NULL, &error));
  IS_NULL("value", wick_read_slot(instance, slot, NULL, &error));
  IS_NULL("value", wick_read_output(instance, 0, NULL, &error));
  CHECK(good[0].data == mixed);
}

int main(int argc, char** argv) {
  WickInstance* instance = NULL;
  uint32_t peak = 0;
  CHECK(argc == 2);
  WickProgram* const program = load_a_copy(argv[1]);
  describe(program);
  try_options(program);

  const uint32_t accumulate = method_of(program, "accumulate");
  SUCCEEDS(wick_find_slot(program, "peak", &peak, &error));
  SUCCEEDS(wick_create(program, NULL, &instance, &error));
  wick_destroy_program(program);
  for (int round = 0; round < 2; ++round) {
    const WickTensor value = three(mixed);
    SUCCEEDS(call(instance, accumulate, three(first)));
    refuse(instance, accumulate, peak);
    CHECK(holds(output_of(instance), first_sum) && holds(slot_of(instance, peak), first));
    SUCCEEDS(call(instance, accumulate, three(second)));
    CHECK(holds(output_of(instance), second_sum) && holds(slot_of(instance, peak), both_peak));
    SUCCEEDS(wick_set(instance, peak, &value, &error));
    CHECK(holds(slot_of(instance, peak), mixed));
    SUCCEEDS(wick_reset(instance, &error));
  }
  wick_destroy_instance(instance);
  wick_destroy_instance(NULL);
  wick_destroy_program(NULL);
  return 0;
}
