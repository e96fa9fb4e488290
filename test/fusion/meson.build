test_sources += files(
  'attention.cpp',
  'channels_last.cpp',
  'chain.cpp',
  'conv1d.cpp',
  'linear.cpp',
  'reduced.cpp',
  'recurrent.cpp',
)
