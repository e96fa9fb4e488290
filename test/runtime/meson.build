sources = files(
  'bounds.cpp',
  'callers_mode.cpp',
  'code_table.cpp',
  'denormals.cpp',
  'file.cpp',
  'memory.cpp',
  'process.cpp',
  'running.cpp',
  'saving.cpp',
  'selection.cpp',
  'sharing.cpp',
  'surroundings.cpp',
  'threads.cpp',
)
low_level_sources = files('instance.cpp', 'link.cpp', 'windows.cpp')
