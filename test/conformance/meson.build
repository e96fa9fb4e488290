test_sources += files(
  'case.cpp',
  'family.cpp',
  'matrix.cpp',
)
