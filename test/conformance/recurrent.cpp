// The cases of cases/recurrent.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

detail::OptionalLstmState lstm_state(const Arguments& a) {
  if (!a.has(1)) return {};
  return {a.tensors(1)[0], a.tensors(1)[1]};
}

template <class Options>
Options layer_options(const Arguments& a) {
  Options options;
  options.num_layers = a.integer("num_layers", options.num_layers);
  options.bias = a.flag("bias", options.bias);
  options.batch_first = a.flag("batch_first", options.batch_first);
  options.dropout = a.real("dropout", options.dropout);
  options.bidirectional = a.flag("bidirectional", options.bidirectional);
  if constexpr (requires { options.nonlinearity; })
    if (a.has("nonlinearity")) options.nonlinearity = a.text("nonlinearity");
  if constexpr (requires { options.proj_size; }) options.proj_size = a.integer("proj_size", options.proj_size);
  return options;
}

}  // namespace

TEST_CASE("conformance: recurrent") {
  const Table table = {
      LAYER_CALLED("RNNCell", layer(a[0], a.optional(1)),
                   nn::RNNCell{a.integer(0), a.integer(1), {a.flag("bias", true), a.text("nonlinearity", "tanh")}}),
      LAYER_CALLED("GRUCell", layer(a[0], a.optional(1)),
                   nn::GRUCell{a.integer(0), a.integer(1), {a.flag("bias", true)}}),
      LAYER_CALLED("LSTMCell", layer(a[0], lstm_state(a)),
                   nn::LSTMCell{a.integer(0), a.integer(1), {a.flag("bias", true)}}),
      LAYER_CALLED("RNN", layer(a[0], a.optional(1)),
                   nn::RNN{a.integer(0), a.integer(1), layer_options<nn::RNNOptions>(a)}),
      LAYER_CALLED("GRU", layer(a[0], a.optional(1)),
                   nn::GRU{a.integer(0), a.integer(1), layer_options<nn::GRUOptions>(a)}),
      LAYER_CALLED("LSTM", layer(a[0], lstm_state(a)),
                   nn::LSTM{a.integer(0), a.integer(1), layer_options<nn::LSTMOptions>(a)}),
  };
  check_family("recurrent", table);
}

}  // namespace wick::test::conformance
