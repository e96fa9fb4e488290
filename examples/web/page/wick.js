// <wick/c.h> as two classes. The offsets are those of its structs in wasm32.
import createRuntime from './runtime.js';

const c = await createRuntime();

const DTYPES = ['f32', 'f64', 'i32', 'i64', 'u8', 'bool', 'f16', 'bf16'];
const ELEMENT_BYTES = [4, 8, 4, 8, 1, 1, 2, 2];
const TENSOR_BYTES = 80;

// Memory may grow in any call, so a view of it is never kept.
const memory = () => new DataView(c.HEAPU8.buffer);
const u32 = (address) => memory().getUint32(address, true);
const text = (address) => c.UTF8ToString(u32(address));
const range = (count, item) => Array.from({ length: count }, (_, index) => item(index));
const product = (shape) => shape.reduce((count, size) => count * size, 1);

function allocate(bytes) {
  const address = bytes < 2 ** 31 && c._calloc(Math.max(bytes, 1), 1);
  if (!address) throw new Error(`out of memory: ${bytes} bytes are needed`);
  return address;
}

const error = allocate(1024);
const result = allocate(120); // Room for any struct.

function check(code) {
  if (code) throw new Error(c.UTF8ToString(error));
}

// A WickTensor and a WickTensorInfo both have these three fields here.
function typeAt(address) {
  const shape = range(u32(address + 8), (dim) => Number(memory().getBigInt64(address + 16 + 8 * dim, true)));
  return { dtype: DTYPES[u32(address + 4)], shape };
}

function tensorInfo(describe, ...which) {
  check(describe(...which, result, error));
  const { dtype, shape } = typeAt(result);
  const dynamic = shape.map((_, dim) => text(result + 80 + 4 * dim));
  return { name: text(result), dtype, shape, dynamic, hasDefault: u32(result + 112) !== 0 };
}

export class Program {
  /** Loads the bytes of a .wick file, or throws. */
  constructor(bytes) {
    const copy = allocate(bytes.byteLength);
    c.HEAPU8.set(new Uint8Array(bytes), copy);
    const code = c._wick_load_bytes(copy, BigInt(bytes.byteLength), result, error);
    c._free(copy);
    check(code);
    this.handle = u32(result);
  }

  describe() {
    check(c._wick_describe(this.handle, result, error));
    const [arenaBytes, methodCount, slotCount] = [u32(result), u32(result + 8), u32(result + 12)];
    const methods = range(methodCount, (method) => {
      check(c._wick_describe_method(this.handle, method, result, error));
      const [name, inputCount, outputCount] = [text(result), u32(result + 8), u32(result + 12)];
      const inputs = range(inputCount, (input) => tensorInfo(c._wick_describe_input, this.handle, method, input));
      const outputs = range(outputCount, (output) => tensorInfo(c._wick_describe_output, this.handle, method, output));
      return { name, inputs, outputs };
    });
    return { arenaBytes, methods, slots: range(slotCount, (slot) => tensorInfo(c._wick_describe_slot, this.handle, slot)) };
  }
}

export class Instance {
  #handle;
  #tensors = 0;
  #elements = [];

  constructor(program, instructionBudget = 0) {
    c.HEAPU8.fill(0, result, result + 16);
    memory().setBigUint64(result, BigInt(instructionBudget), true);
    check(c._wick_create(program.handle, result, result + 16, error));
    this.#handle = u32(result + 16);
  }

  /** Copies the inputs of the calls to come. Each is `{dtype, shape, data}`, and is all zeros without a typed array. */
  setInputs(inputs) {
    for (const address of [this.#tensors, ...this.#elements.splice(0)]) c._free(address);
    this.#tensors = 0;
    this.#tensors = allocate(TENSOR_BYTES * inputs.length);
    for (const [index, { dtype, shape, data }] of inputs.entries()) {
      const tensor = this.#tensors + TENSOR_BYTES * index;
      const bytes = product(shape) * ELEMENT_BYTES[DTYPES.indexOf(dtype)];
      const elements = allocate(bytes);
      this.#elements.push(elements);
      if (data) c.HEAPU8.set(new Uint8Array(data.buffer, data.byteOffset, bytes), elements);
      [elements, DTYPES.indexOf(dtype), shape.length].forEach((word, at) => memory().setUint32(tensor + 4 * at, word, true));
      shape.forEach((size, dim) => memory().setBigInt64(tensor + 16 + 8 * dim, BigInt(size), true));
    }
  }

  invoke(method) {
    check(c._wick_invoke(this.#handle, method, this.#tensors, this.#elements.length, error));
  }

  /** A copy of an output of type f32. */
  floats(output) {
    check(c._wick_read_output(this.#handle, output, result, error));
    return new Float32Array(c.HEAPU8.buffer, u32(result), product(typeAt(result).shape)).slice();
  }

  reset() {
    check(c._wick_reset(this.#handle, error));
  }
}
