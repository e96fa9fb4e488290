test_sources += files(
  'case.cpp',
  'core.cpp',
  'elementwise.cpp',
  'family.cpp',
  'loss.cpp',
  'matrix.cpp',
  'recurrent.cpp',
  'spatial.cpp',
  'statistics.cpp',
  'structure.cpp',
  'suite.cpp',
)
