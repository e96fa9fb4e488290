// Reads JSON strictly: every error names its place in the file, and a field that nobody asked for is an error.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

namespace nam {

/// A value in a JSON document, which must outlive it.
class Field {
 public:
  Field(const nlohmann::json& value, std::string place) : value_{&value}, place_{std::move(place)} {}

  const nlohmann::json& json() const { return *value_; }
  /// False for null, and for a field that is left out.
  explicit operator bool() const { return !value_->is_null(); }

  [[noreturn]] void refuse(const std::string& why) const {
    throw std::runtime_error{(place_.empty() ? "the file" : place_) + ' ' + why};
  }
  [[noreturn]] void unsupported() const {
    refuse(value_->is_structured() ? "is not supported" : "is " + value_->dump() + ", which is not supported");
  }
  /// Refuses anything but null and `usual`.
  void allow_only(const nlohmann::json& usual) const {
    if (*this && *value_ != usual) unsupported();
  }

  std::int64_t integer(std::int64_t lowest, std::int64_t highest) const {
    expect(value_->is_number_integer() && *value_ >= lowest && value_->get<double>() <= static_cast<double>(highest),
           "a whole number from " + std::to_string(lowest) + " to " + std::to_string(highest));
    return value_->get<std::int64_t>();
  }
  float real() const {
    expect(value_->is_number() && std::abs(value_->get<double>()) <= std::numeric_limits<float>::max(), "a float");
    return value_->get<float>();
  }
  bool boolean() const {
    expect(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }
  std::string text() const {
    expect(value_->is_string(), "a string");
    return value_->get<std::string>();
  }

  /// The length of a list, which may not be empty.
  std::size_t length(std::size_t most) const {
    expect(value_->is_array(), "a list");
    if (value_->empty() || value_->size() > most)
      refuse("has " + std::to_string(value_->size()) + " items, but must have 1 to " + std::to_string(most));
    return value_->size();
  }
  Field item(std::size_t index) const { return {value_->at(index), place_ + '[' + std::to_string(index) + ']'}; }
  /// An item of a list of `count`, or the one value that stands for them all.
  Field each(std::size_t index, std::size_t count) const {
    if (!value_->is_array()) return *this;
    if (value_->size() != count)
      refuse("has " + std::to_string(value_->size()) + " items, but must have " + std::to_string(count));
    return item(index);
  }

  /// A field of an object, or null if it is left out.
  Field operator[](const std::string& key) {
    static const nlohmann::json null;
    expect(value_->is_object(), "an object");
    known_.insert(key);
    return {value_->contains(key) ? value_->at(key) : null, place_.empty() ? key : place_ + '.' + key};
  }
  /// Accepts fields of an object that have no effect on the sound.
  void allow(std::initializer_list<const char*> keys) { known_.insert(keys.begin(), keys.end()); }
  /// Refuses any field of an object that has not been asked for.
  void finish() const {
    for (const auto& entry : value_->items())
      if (!known_.contains(entry.key())) refuse("has the unknown field \"" + entry.key() + '"');
  }

 private:
  void expect(bool holds, const std::string& what) const {
    if (holds) return;
    if (!*this) refuse("is missing");
    refuse("must be " + what + ", not " + (value_->is_structured() ? value_->type_name() : value_->dump()));
  }

  const nlohmann::json* value_;
  std::string place_;
  std::set<std::string> known_;
};

}  // namespace nam
