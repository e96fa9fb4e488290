sources = files(
  'hooks.cpp',
  'members.cpp',
  'module.cpp',
  'nesting.cpp',
  'random.cpp',
  'reflection.cpp',
  'values.cpp',
)
