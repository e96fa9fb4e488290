sources = files(
  'arguments.cpp',
  'constant_math.cpp',
  'elementwise.cpp',
  'inspect.cpp',
  'queries.cpp',
  'tensor.cpp',
)
