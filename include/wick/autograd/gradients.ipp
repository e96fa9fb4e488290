#pragma once

#include <unordered_map>

#include <wick/autograd/derivative.hpp>
#include <wick/autograd/gradients.hpp>

namespace wick {

WICK_LAZY_DECL Gradients& Gradients::operator+=(const Gradients& other) {
  std::vector<Entry> sums = entries_;
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t index = 0; index < entries_.size(); ++index) places[entries_[index].name] = index;
  for (const Entry& entry : other) {
    const auto place = places.find(entry.name);
    if (place == places.end()) {
      sums.push_back(entry);
      continue;
    }
    Entry& sum = sums[place->second];
    const detail::Type& type = detail::content_of(entry.tensor).type;
    if (detail::content_of(sum.tensor).type != type)
      detail::raise("the gradients of ", entry.name, " cannot be added: ", detail::content_of(sum.tensor).type, " and ",
                    type);
    sum.tensor += entry.tensor;
    sum.is_used = detail::either(sum.is_used, entry.is_used);
  }
  entries_ = std::move(sums);
  return *this;
}

WICK_LAZY_DECL Gradients& Gradients::operator*=(const Scalar& factor) {
  for (Entry& entry : entries_) entry.tensor *= factor;
  return *this;
}

WICK_LAZY_DECL Gradients& Gradients::operator/=(const Scalar& divisor) {
  for (Entry& entry : entries_) entry.tensor /= divisor;
  return *this;
}

}  // namespace wick
