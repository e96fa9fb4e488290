test_sources += files(
  'callers_mode.cpp',
  'denormals.cpp',
  'file.cpp',
  'instance.cpp',
  'link.cpp',
  'memory.cpp',
  'process.cpp',
  'saving.cpp',
  'threads.cpp',
  'windows.cpp',
)
