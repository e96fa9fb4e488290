// Tables as plain text.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <wick/core/config.hpp>
#include <wick/core/list.hpp>

namespace wick::detail {

/// Rows of cells, all of one length. The first holds the headings.
using TextRows = std::vector<std::vector<std::string>>;

WICK_LAZY List<std::size_t> column_widths(const TextRows& rows) {
  List<std::size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows)
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  return widths;
}

/// A line for each row. The first `numbers` columns are aligned to the right, and the others to the left.
WICK_LAZY std::string columns(const TextRows& rows, std::size_t numbers = 0) {
  const List<std::size_t> widths = column_widths(rows);
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - row[column].size(), ' ');
      text += (column < numbers ? gap + row[column] : row[column] + gap) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace wick::detail
