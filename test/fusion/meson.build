test_sources += files(
  'attention.cpp',
  'channels_last.cpp',
  'chain.cpp',
  'linear.cpp',
  'reduced.cpp',
  'recurrent.cpp',
)
