sources = files(
  'altered_calls.cpp',
  'attention.cpp',
  'chain.cpp',
  'channels_last.cpp',
  'conv1d.cpp',
  'linear.cpp',
  'outliers.cpp',
  'quantized.cpp',
  'recurrent.cpp',
  'reduced.cpp',
  'softmax_attention.cpp',
)
