sources = files(
  'arguments.cpp',
  'constant_math.cpp',
  'elementwise.cpp',
  'inspect.cpp',
  'queries.cpp',
  'scalar_math.cpp',
  'tensor.cpp',
)
