// Loads and times a stranger's file, off the page's thread. Each file gets a new worker, which the page can end.
const library = import('./wick.js');

const INSTRUCTION_BUDGET = 10_000_000;
const TIMING_MILLISECONDS = 300;

let program;
let instance;

const requests = {
  async load(file) {
    program = new (await library).Program(await file.arrayBuffer());
    return program.describe();
  },

  /** The mean of many calls on zeros. The batches double, since a browser's clock is coarse. */
  async time({ method, inputs }) {
    instance ??= new (await library).Instance(program, INSTRUCTION_BUDGET);
    instance.reset();
    instance.setInputs(inputs);
    instance.invoke(method);
    const start = performance.now();
    let calls = 0;
    for (let batch = 1; performance.now() - start < TIMING_MILLISECONDS; calls += batch, batch *= 2) {
      for (let call = 0; call < batch; ++call) {
        try {
          instance.invoke(method);
        } catch {
          // The first call worked, so a state has run out, as a cache does.
          instance.reset();
          instance.invoke(method);
        }
      }
    }
    return { calls, milliseconds: (performance.now() - start) / calls };
  },
};

onmessage = async ({ data: [request, argument] }) => {
  try {
    postMessage({ value: await requests[request](argument) });
  } catch (error) {
    postMessage({ failure: error.message });
  }
};
