test_sources += files(
  'attention.cpp',
  'channels_last.cpp',
  'linear.cpp',
  'reduced.cpp',
)
