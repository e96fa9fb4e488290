// A pole on a cart, with the dynamics and the limits of Gymnasium's CartPole-v1. It needs nothing of wick.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace cart_pole {

class CartPole {
 public:
  static constexpr int max_steps = 500;

  explicit CartPole(std::uint32_t seed) : random_{seed} { reset(); }

  void reset() {
    // The standard fixes the engine's numbers, but not those of its distributions.
    for (double* value : {&position_, &velocity_, &angle_, &spin_})
      *value = 0.1 * static_cast<double>(random_()) * 0x1p-32 - 0.05;
    steps_ = 0;
  }

  /// Pushes the cart for 20 ms: to the left for action 0, and to the right for 1. Every step earns a reward of 1.
  void step(std::int64_t action) {
    constexpr double gravity = 9.8;
    constexpr double pole_mass = 0.1;
    constexpr double total_mass = 1.1;
    constexpr double half_length = 0.5;
    constexpr double seconds = 0.02;
    const double sine = std::sin(angle_);
    const double cosine = std::cos(angle_);
    const double push = ((action == 1 ? 10 : -10) + pole_mass * half_length * spin_ * spin_ * sine) / total_mass;
    const double angular =
        (gravity * sine - cosine * push) / (half_length * (4.0 / 3 - pole_mass * cosine * cosine / total_mass));
    position_ += seconds * velocity_;
    velocity_ += seconds * (push - pole_mass * half_length * angular * cosine / total_mass);
    angle_ += seconds * spin_;
    spin_ += seconds * angular;
    ++steps_;
  }

  std::array<float, 4> observation() const {
    return {static_cast<float>(position_), static_cast<float>(velocity_), static_cast<float>(angle_),
            static_cast<float>(spin_)};
  }
  int steps() const { return steps_; }
  bool has_failed() const { return std::abs(position_) > 2.4 || std::abs(angle_) > 12 * std::numbers::pi / 180; }
  bool has_ended() const { return has_failed() || steps_ >= max_steps; }

 private:
  std::mt19937 random_;
  double position_ = 0;
  double velocity_ = 0;
  double angle_ = 0;
  double spin_ = 0;
  int steps_ = 0;
};

}  // namespace cart_pole
