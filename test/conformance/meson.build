test_sources += files(
  'case.cpp',
  'elementwise.cpp',
  'family.cpp',
  'statistics.cpp',
  'matrix.cpp',
)
