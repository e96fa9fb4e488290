// The mlp and the lstm as a specialist would write them, with every size fixed: eigen FOLDER WORKLOAD THREADS
#include <memory>

#include <Eigen/Core>

#include "worker.hpp"

namespace {

template <int Rows, int Columns = 1>
using Matrix = Eigen::Matrix<float, Rows, Columns>;

template <int Rows, int Columns = 1>
Matrix<Rows, Columns> load(const std::string& folder, const std::string& name) {
  Matrix<Columns, Rows> transposed;
  bench::read_npy(folder + "/" + name + ".npy", std::span<float>{transposed.data(), Rows * Columns});
  return transposed.transpose();
}

/// By columns, unless there are too few rows to fill a vector.
template <int Rows, int Columns>
using Weight = Eigen::Matrix<float, Rows, Columns, (Rows < 16 ? Eigen::RowMajor : Eigen::ColMajor)>;

struct Mlp {
  std::string folder;
  Matrix<64> x = load<64>(folder, "input0");
  Weight<128, 64> w1 = load<128, 64>(folder, "fc1.weight");
  Weight<128, 128> w2 = load<128, 128>(folder, "fc2.weight");
  Weight<10, 128> w3 = load<10, 128>(folder, "fc3.weight");
  Matrix<128> b1 = load<128>(folder, "fc1.bias");
  Matrix<128> b2 = load<128>(folder, "fc2.bias");
  Matrix<10> b3 = load<10>(folder, "fc3.bias");
  Matrix<10> y{};

  std::span<const float> operator()() {
    const Matrix<128> first = (w1 * x + b1).cwiseMax(0.F);
    const Matrix<128> second = (w2 * first + b2).cwiseMax(0.F);
    y.noalias() = w3 * second + b3;
    return {y.data(), 10};
  }
};

struct Lstm {
  std::string folder;
  Matrix<1> x = load<1>(folder, "input0");
  Matrix<128> w_input = load<128>(folder, "cell.weight_ih");
  Weight<128, 32> w_hidden = load<128, 32>(folder, "cell.weight_hh");
  Matrix<128> bias = load<128>(folder, "cell.bias_ih") + load<128>(folder, "cell.bias_hh");
  Matrix<32> w_head = load<32>(folder, "head.weight");
  Matrix<1> b_head = load<1>(folder, "head.bias");
  Eigen::Array<float, 32, 1> c = Matrix<32>::Zero();
  Matrix<32> h = Matrix<32>::Zero();
  float y = 0;

  std::span<const float> operator()() {
    Matrix<128> gates = w_input * x[0] + bias;
    gates.noalias() += w_hidden * h;
    const auto gate = [&](int index) { return gates.segment<32>(32 * index).array(); };
    c = gate(1).logistic() * c + gate(0).logistic() * gate(2).tanh();
    h = gate(3).logistic() * c.tanh();
    y = w_head.dot(h) + b_head[0];
    return {&y, 1};
  }
};

template <class Model>
void contest(const std::string& folder) {
  const std::unique_ptr<Model> model{new Model{folder}};
  bench::serve(std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION) + "." +
                   std::to_string(EIGEN_MINOR_VERSION),
               *model);
}

void work(const bench::Arguments& arguments) { (arguments[1] == "mlp" ? contest<Mlp> : contest<Lstm>)(arguments[0]); }

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, 3, work); }
