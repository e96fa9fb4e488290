test_sources += files(
  'channels_last.cpp',
  'linear.cpp',
  'reduced.cpp',
)
