sources = files(
  'checkpoint.cpp',
  'foreign.cpp',
  'formats.cpp',
  'mismatch.cpp',
  'npy.cpp',
  'resume.cpp',
  'weights.cpp',
  'writers.cpp',
)
