test_sources += files(
  'altered_calls.cpp',
  'attention.cpp',
  'channels_last.cpp',
  'chain.cpp',
  'conv1d.cpp',
  'linear.cpp',
  'reduced.cpp',
  'recurrent.cpp',
)
