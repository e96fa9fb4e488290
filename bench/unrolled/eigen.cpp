// The models as a specialist would write them with Eigen, with every size fixed.
#include <memory>

#include <Eigen/Core>

#include "contest.hpp"

namespace bench {
namespace {

template <int Rows, int Columns = 1>
using Matrix = Eigen::Matrix<float, Rows, Columns>;

template <int Rows, int Columns = 1>
Matrix<Rows, Columns> load(const Weights& weights, const std::string& path) {
  return Eigen::Map<const Matrix<Columns, Rows>>{weights.at(path).data()}.transpose();
}

/// Eigen either calls its blocked kernels or expands a product in place, and which is faster depends on the sizes.
template <bool Lazy>
auto product(const auto& a, const auto& b) {
  if constexpr (Lazy) return a.lazyProduct(b);
  else return a * b;
}

template <int Gates, int Hidden, bool Lazy>
struct Recurrent {
  Matrix<Gates * Hidden> w_input;
  Matrix<Gates * Hidden, Hidden> w_hidden;
  Matrix<Gates * Hidden> b_input;
  Matrix<Gates * Hidden> b_hidden;
  Matrix<Gates * Hidden> b_both = b_input + b_hidden;
  Matrix<Hidden> w_head;
  float b_head;
  Matrix<Hidden> h = Matrix<Hidden>::Zero();
  Eigen::Array<float, Hidden, 1> c = Matrix<Hidden>::Zero();

  explicit Recurrent(const Weights& weights)
      : w_input{load<Gates * Hidden>(weights, "weight_ih")},
        w_hidden{load<Gates * Hidden, Hidden>(weights, "weight_hh")},
        b_input{load<Gates * Hidden>(weights, "bias_ih")},
        b_hidden{load<Gates * Hidden>(weights, "bias_hh")},
        w_head{load<Hidden>(weights, "head.weight")},
        b_head{weights.at("head.bias")[0]} {}

  float step(float x) {
    const auto gate = [](const auto& all, int index) { return all.template segment<Hidden>(Hidden * index).array(); };
    if constexpr (Gates == 4) {
      Matrix<4 * Hidden> sums = w_input * x + b_both;
      sums.noalias() += product<Lazy>(w_hidden, h);
      c = gate(sums, 1).logistic() * c + gate(sums, 0).logistic() * gate(sums, 2).tanh();
      h = gate(sums, 3).logistic() * c.tanh();
    } else {
      const Matrix<3 * Hidden> input = w_input * x + b_input;
      Matrix<3 * Hidden> state = b_hidden;
      state.noalias() += product<Lazy>(w_hidden, h);
      c = (gate(input, 2) + (gate(input, 0) + gate(state, 0)).logistic() * gate(state, 2)).tanh();
      h = (h.array() - c) * (gate(input, 1) + gate(state, 1)).logistic() + c;
    }
    return w_head.dot(h) + b_head;
  }
};

template <int Gates, int Hidden, int Samples, bool Lazy>
Calls recurrent(const Weights& weights) {
  return repeated<Samples, Samples>(
      [model = std::make_shared<Recurrent<Gates, Hidden, Lazy>>(weights)](const float* x, float* y) {
        for (int sample = 0; sample < Samples; ++sample) y[sample] = model->step(x[sample]);
      });
}

/// A layer, and those after it. Samples are columns.
template <bool Lazy, bool NarrowByRows, int In, int Out, int... Rest>
struct Layers {
  struct None {
    None(const Weights& /*weights*/, int /*index*/) {}
  };
  static auto next_type() {
    if constexpr (sizeof...(Rest) > 0) return std::type_identity<Layers<Lazy, NarrowByRows, Out, Rest...>>{};
    else return std::type_identity<None>{};
  }

  Eigen::Matrix<float, Out, In, (NarrowByRows && Out < 16 ? Eigen::RowMajor : Eigen::ColMajor)> weight;
  Matrix<Out> bias;
  typename decltype(next_type())::type next;

  explicit Layers(const Weights& weights, int index = 0)
      : weight{load<Out, In>(weights, "layers." + std::to_string(index) + ".weight")},
        bias{load<Out>(weights, "layers." + std::to_string(index) + ".bias")},
        next{weights, index + 1} {}

  template <int Samples>
  void apply(const auto& x, float* y) const {
    Matrix<Out, Samples> sums = bias.template replicate<1, Samples>();
    sums.noalias() += product<Lazy>(weight, x);
    if constexpr (sizeof...(Rest) == 0) Eigen::Map<Matrix<Out, Samples>>{y} = sums;
    else next.template apply<Samples>(Matrix<Out, Samples>{sums.cwiseMax(0.F)}, y);
  }
};

/// It takes `AtOnce` samples at a time.
template <int Samples, int AtOnce, bool Lazy, bool NarrowByRows, int In, int... Sizes>
Calls mlp(const Weights& weights) {
  constexpr int out = (0, ..., Sizes);
  return repeated<Samples * In, Samples * out>(
      [model = std::make_shared<Layers<Lazy, NarrowByRows, In, Sizes...>>(weights)](const float* x, float* y) {
        for (std::ptrdiff_t first = 0; first < Samples; first += AtOnce)
          model->template apply<AtOnce>(Eigen::Map<const Matrix<In, AtOnce>>{x + first * In}, y + first * out);
      });
}

}  // namespace

template <int Hidden, int Samples>
std::vector<Calls> eigen_lstm(const Weights& weights) {
  return {recurrent<4, Hidden, Samples, false>(weights), recurrent<4, Hidden, Samples, true>(weights)};
}

template <int Hidden, int Samples>
std::vector<Calls> eigen_gru(const Weights& weights) {
  return {recurrent<3, Hidden, Samples, false>(weights), recurrent<3, Hidden, Samples, true>(weights)};
}

template <int Samples, int... Sizes>
std::vector<Calls> eigen_mlp(const Weights& weights) {
  std::vector<Calls> ways{mlp<Samples, 1, false, true, Sizes...>(weights),
                          mlp<Samples, 1, true, true, Sizes...>(weights),
                          mlp<Samples, 1, true, false, Sizes...>(weights)};
  if constexpr (Samples > 1) ways.push_back(mlp<Samples, Samples, false, false, Sizes...>(weights));
  return ways;
}

template std::vector<Calls> eigen_lstm<8, 1>(const Weights&);
template std::vector<Calls> eigen_lstm<8, 64>(const Weights&);
template std::vector<Calls> eigen_lstm<32, 1>(const Weights&);
template std::vector<Calls> eigen_lstm<32, 64>(const Weights&);
template std::vector<Calls> eigen_gru<16, 1>(const Weights&);
template std::vector<Calls> eigen_gru<16, 64>(const Weights&);
template std::vector<Calls> eigen_mlp<1, 8, 16, 4>(const Weights&);
template std::vector<Calls> eigen_mlp<64, 8, 16, 4>(const Weights&);
template std::vector<Calls> eigen_mlp<1, 64, 128, 128, 10>(const Weights&);
template std::vector<Calls> eigen_mlp<64, 64, 128, 128, 10>(const Weights&);

}  // namespace bench
