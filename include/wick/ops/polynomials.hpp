// Symbolic sizes as polynomials, which is enough to see that `(n + 64) - 64` is `n` and `b * n * 384 / (b * n)` is 384.
//
// It only has to be sound. A graph keeps no more of it than which sizes are fixed and the bounds of the others, and
// the runtime runs every shape rule again on the real sizes.
#pragma once

#include <wick/core/hash_index.hpp>
#include <wick/core/pool.hpp>
#include <wick/ops/rule.hpp>

namespace wick::detail {

class Polynomials final : public SizeAlgebra {
 public:
  /// A size from 0 to `bound` that has a name in messages and a label in types.
  constexpr i64 declare(std::string_view name, i64 bound, int label) {
    return name_of_atom({.bounds = {0, bound}, .name = store_text(names_, name), .label = label});
  }

  constexpr bool empty() const { return atoms_.empty(); }

  /// `type` as a graph holds it, with bounds and labels in place of symbolic sizes.
  constexpr Type bounded(Type type) const {
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      if (type.shape[dim] >= lowest_plain_size) continue;
      const int atom = atom_of(type.shape[dim]);
      type.set_label(dim, atom >= 0 ? atoms_[atom].label : Type::unnamed);
      type.shape[dim] = bounds(type.shape[dim]).high;
    }
    return type;
  }

  /// The number of the atom that a symbolic size is, or -1 if it is more than one atom.
  constexpr int atom_of(i64 size) const {
    const Terms& terms = polynomials_[index_of(size)].terms;
    return terms.size() == 1 && terms[0].factor == 1 && terms[0].degree == 1 ? terms[0].atoms[0] : -1;
  }

  /// Computes `size` as a `Number`, with `operate(operation, a, b)` and, for an atom that is given and not computed,
  /// `leaf(atom, name)`. Both may use this algebra.
  template <class Number, class Operate, class Leaf>
  constexpr Number evaluate(i64 size, Operate operate, const Leaf& leaf) {
    Number sum = 0;
    for (const Term& term : terms_of(size)) {
      Number product = term.factor;
      for (int i = 0; i < term.degree; ++i) {
        const Atom atom = atoms_[term.atoms[i]];
        Number factor = 0;
        if (atom.is_result) {
          const auto left = evaluate<Number>(atom.a, operate, leaf);
          factor = operate(atom.operation, left, evaluate<Number>(atom.b, operate, leaf));
        } else {
          factor = leaf(term.atoms[i], intern(Terms{1, {1, 1, {term.atoms[i]}}}));
        }
        product = operate(SizeOperation::multiply, product, factor);
      }
      sum = operate(SizeOperation::add, sum, product);
    }
    return sum;
  }

  constexpr i64 unknown(Bounds bounds) override { return name_of_atom({.bounds = bounds}); }

  constexpr Bounds bounds(i64 size) const override {
    return size < lowest_plain_size ? polynomials_[index_of(size)].bounds : Bounds{size, size};
  }

  constexpr i64 combine(SizeOperation operation, i64 a, i64 b) override {
    using enum SizeOperation;
    if (a >= lowest_plain_size && b >= lowest_plain_size) return combine_plain(operation, a, b);
    if (operation == floor_divide) return divide(a, b);
    if (operation == minimum || operation == maximum) {
      const Bounds difference = bounds(combine(subtract, a, b));
      if (difference.high <= 0 || difference.low >= 0) return (difference.high <= 0) == (operation == minimum) ? a : b;
      return a < b ? opaque(operation, a, b) : opaque(operation, b, a);
    }
    Terms result = terms_of(operation == multiply ? 0 : a);
    const Terms right = terms_of(b);
    bool fits = true;
    if (operation == multiply)
      for (const Term& term : terms_of(a)) fits = fits && accumulate(result, term, right);
    else fits = accumulate(result, {.factor = operation == add ? 1 : -1}, right);
    return fits ? intern(result) : opaque(operation, a, b);
  }

  constexpr void print(Text& text, i64 size) const override {
    const Polynomial& polynomial = polynomials_[index_of(size)];
    for (const Term& term : polynomial.terms) {
      for (int i = 0; i < term.degree; ++i) {
        if (atoms_[term.atoms[i]].name.count != 0) continue;
        text << "<=" << polynomial.bounds.high;
        return;
      }
    }
    for (const Term& term : polynomial.terms) {
      const i64 magnitude = term.factor < 0 ? -term.factor : term.factor;
      text << (term.factor < 0 ? "-" : &term == polynomial.terms.begin() ? "" : "+");
      if (magnitude != 1 || term.degree == 0) text << magnitude;
      for (int i = 0; i < term.degree; ++i)
        text << (i > 0 || magnitude != 1 ? "*" : "") << stored_text(names_, atoms_[term.atoms[i]].name);
    }
  }

 private:
  static constexpr int max_degree = 6;
  static constexpr int max_terms = 32;
  static constexpr i64 max_factor = i64{1} << 60;

  /// A size that is not taken apart. Where it is the result of an operation, that makes equal results one atom.
  struct Atom {
    Bounds bounds{};
    Extent name{};
    int label = Type::unnamed;
    bool is_result = false;
    SizeOperation operation{};
    i64 a = 0;
    i64 b = 0;
  };

  struct Term {
    i64 factor = 1;
    int degree = 0;
    int atoms[max_degree]{};  ///< In rising order.

    /// Graded lexicographic order, which multiplication keeps and long division relies on.
    constexpr int compare_atoms(const Term& other) const {
      if (degree != other.degree) return other.degree - degree;
      for (int i = 0; i < degree; ++i)
        if (atoms[i] != other.atoms[i]) return atoms[i] - other.atoms[i];
      return 0;
    }
    friend constexpr bool operator==(const Term& a, const Term& b) {
      return a.factor == b.factor && a.compare_atoms(b) == 0;
    }
  };

  using Terms = Pool<Term>;  ///< In order, and none is zero.

  struct Polynomial {
    Terms terms;
    Bounds bounds;
  };

  static constexpr int index_of(i64 name) { return static_cast<int>(lowest_plain_size - 1 - name); }

  constexpr Terms terms_of(i64 size) const {
    if (size < lowest_plain_size) return polynomials_[index_of(size)].terms;
    return Terms{size == 0 ? 0 : 1, {.factor = size}};
  }

  /// Adds `scale * terms` to `sum`, and is false if that outgrows a polynomial.
  static constexpr bool accumulate(Terms& sum, const Term& scale, const Terms& terms) {
    for (const Term& term : terms) {
      Term product{combine_plain(SizeOperation::multiply, scale.factor, term.factor), scale.degree + term.degree};
      if (product.degree > max_degree || sum.size() > max_terms) return false;
      for (int a = 0, b = 0; a + b < product.degree;) {
        int& next = product.atoms[a + b];
        next = b == term.degree || (a < scale.degree && scale.atoms[a] < term.atoms[b]) ? scale.atoms[a++]
                                                                                        : term.atoms[b++];
      }
      int place = 0;
      while (place < sum.size() && sum[place].compare_atoms(product) < 0) ++place;
      if (place == sum.size() || sum[place].compare_atoms(product) != 0) {
        sum.push(product);
        for (int i = sum.size() - 1; i > place; --i) std::swap(sum[i], sum[i - 1]);
      } else {
        sum[place].factor = combine_plain(SizeOperation::add, sum[place].factor, product.factor);
      }
      if (sum[place].factor > max_factor || sum[place].factor < -max_factor) return false;
      if (sum[place].factor != 0) continue;
      for (int i = place; i + 1 < sum.size(); ++i) sum[i] = sum[i + 1];
      sum.pop();
    }
    return true;
  }

  /// Sets `quotient` to `term / divisor`, if that is a term.
  static constexpr bool divide_term(const Term& term, const Term& divisor, Term& quotient) {
    if (term.factor % divisor.factor != 0) return false;
    quotient = {term.factor / divisor.factor};
    int cancelled = 0;
    for (int i = 0; i < term.degree; ++i) {
      if (cancelled < divisor.degree && term.atoms[i] == divisor.atoms[cancelled]) ++cancelled;
      else quotient.atoms[quotient.degree++] = term.atoms[i];
    }
    return cancelled == divisor.degree;
  }

  constexpr i64 divide(i64 a, i64 b) {
    if (b == 0) return 0;
    const Terms divisor = terms_of(b);
    Terms quotient;
    Terms rest;
    if (b > 0) {
      // floor((b * q + r) / b) is q + floor(r / b).
      for (const Term& term : terms_of(a)) {
        Term whole = term;
        Term left = term;
        whole.factor =
            term.degree == 0 || term.factor % b == 0 ? combine_plain(SizeOperation::floor_divide, term.factor, b) : 0;
        left.factor -= whole.factor * b;
        if (whole.factor != 0) quotient.push(whole);
        if (left.factor != 0) rest.push(left);
      }
      const i64 remainder = intern(rest);
      const i64 fraction = remainder < lowest_plain_size ? opaque(SizeOperation::floor_divide, remainder, b) : 0;
      return combine(SizeOperation::add, intern(quotient), fraction);
    }
    rest = terms_of(a);
    for (Term step; !rest.empty() && quotient.size() < max_terms && divide_term(rest[0], divisor[0], step);) {
      quotient.push(step);
      step.factor = -step.factor;
      if (!accumulate(rest, step, divisor)) return opaque(SizeOperation::floor_divide, a, b);
    }
    return rest.empty() ? intern(quotient) : opaque(SizeOperation::floor_divide, a, b);
  }

  /// The least range that holds both.
  static constexpr Bounds hull(Bounds a, Bounds b) {
    return {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
  }

  static constexpr Bounds combine_bounds(SizeOperation operation, Bounds a, Bounds b) {
    // A size is never divided by zero, so a divisor's extremes include the numbers next to it.
    if (operation == SizeOperation::floor_divide && b.low <= 0 && b.high >= 0) {
      const Bounds positive = combine_bounds(operation, a, {1, b.high > 1 ? b.high : 1});
      return b.low < 0 ? hull(positive, combine_bounds(operation, a, {b.low, -1})) : positive;
    }
    const auto at = [operation](i64 x, i64 y) {
      const i64 corner = combine_plain(operation, x, y);
      return Bounds{corner, corner};
    };
    return hull(hull(at(a.low, b.low), at(a.low, b.high)), hull(at(a.high, b.low), at(a.high, b.high)));
  }

  constexpr i64 opaque(SizeOperation operation, i64 a, i64 b) {
    const Bounds range = combine_bounds(operation, bounds(a), bounds(b));
    if (range.low == range.high) return range.low;
    const std::uint64_t hash = extend_hash(extend_hash(static_cast<std::uint64_t>(operation), a), b);
    const int known = results_.find(hash, [&](int index) {
      return atoms_[index].a == a && atoms_[index].b == b && atoms_[index].operation == operation;
    });
    if (known >= 0) return intern(Terms{1, {1, 1, {known}}});
    results_.insert(hash, atoms_.size());
    return name_of_atom({.bounds = range, .is_result = true, .operation = operation, .a = a, .b = b});
  }

  constexpr i64 name_of_atom(const Atom& atom) { return intern(Terms{1, {1, 1, {atoms_.push(atom)}}}); }

  constexpr i64 intern(const Terms& terms) {
    if (terms.empty() || terms[0].degree == 0) return terms.empty() ? 0 : terms[0].factor;
    std::uint64_t hash = 0;
    for (const Term& term : terms) {
      hash = extend_hash(hash, term.factor);
      for (int i = 0; i < term.degree; ++i) hash = extend_hash(hash, term.atoms[i]);
    }
    int index = interned_.find(hash, [&](int known) { return polynomials_[known].terms == terms; });
    if (index < 0) {
      Bounds total;
      for (const Term& term : terms) {
        Bounds product{term.factor, term.factor};
        for (int i = 0; i < term.degree; ++i)
          product = combine_bounds(SizeOperation::multiply, product, atoms_[term.atoms[i]].bounds);
        total = combine_bounds(SizeOperation::add, total, product);
      }
      index = polynomials_.push({terms, total});
      interned_.insert(hash, index);
    }
    return lowest_plain_size - 1 - index;
  }

  Pool<Atom> atoms_;
  Pool<Polynomial> polynomials_;
  Pool<char> names_;
  HashIndex interned_;  ///< Every polynomial.
  HashIndex results_;   ///< The atoms that are results of an operation.
};

}  // namespace wick::detail
