sources = files(
  'distributions.cpp',
  'for_each.cpp',
  'hooks.cpp',
  'members.cpp',
  'module.cpp',
  'nesting.cpp',
  'plain_structs.cpp',
  'random.cpp',
  'reflection.cpp',
  'values.cpp',
)
