test_sources += files(
  'linear.cpp',
)
