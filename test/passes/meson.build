sources = files(
  'passes.cpp',
  'proven_sizes.cpp',
  'random_graphs.cpp',
  'random_layers.cpp',
  'random_routes.cpp',
)
