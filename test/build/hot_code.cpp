// g++ builds the code after a call of a cold function for size, in a section for what never runs. Each function here
// makes one call of wick and then one of its own `after_` function, which must not land there.
#include <iostream>

#include <wick/wick.hpp>

namespace hot_code {

using namespace wick;

struct Net {
  nn::Linear fc{4, 4};
  State last{4};
  WICK_MODULE(Net, fc, last);

  Tensor forward(const Tensor& x) const { return relu(fc(x)); }
};

extern Net net;
extern Graph graph;
extern Program program;
extern Instance model;
extern Tensor x;

#define PROBE(name, ...)            \
  extern "C" void after_##name();   \
  void probe_##name() {             \
    static_cast<void>(__VA_ARGS__); \
    after_##name();                 \
  }

PROBE(construct, Net{})
PROBE(initialize, initialize(net, 1))
PROBE(named_parameters, named_parameters(net))
PROBE(summary, summary(net))
PROBE(load_weights, load_weights(net, "file"))
PROBE(save_weights, save_weights(net, "file"))
PROBE(load_npy, load_npy("file"))
PROBE(save_npy, save_npy("file", x))
PROBE(eager, net(x))
PROBE(jit, jit(net)(x))
PROBE(print, wick::print("{}", x))
PROBE(stream, std::cout << x << graph << program)
PROBE(trace, trace(net, spec<float, 4>))
PROBE(script, script(net, spec<float, 4>))
PROBE(compile, compile(net, spec<float, 4>))
PROBE(compile_graph, compile(net, graph))
PROBE(save, program.save("file"))
PROBE(load, Program::load("file"))
PROBE(from_bytes, Program::from_bytes(&x, 8))
PROBE(with_bounds, program.with_bounds({dim("n", 3)}))
PROBE(method, program.method("forward"))
PROBE(slot, program.slot("last"))
PROBE(instance, Instance{program})
PROBE(create, Instance::create(program))
PROBE(clone, model.clone())
PROBE(run, model.run(x))
PROBE(copy_state, copy_state(model, net))
PROBE(profiler, Profiler{model})

#undef PROBE

}  // namespace hot_code
