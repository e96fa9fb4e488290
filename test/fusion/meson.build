test_sources += files(
  'linear.cpp',
  'reduced.cpp',
)
