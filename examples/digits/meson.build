example_programs += executable('digits', 'main.cpp', dependencies: wick_compiled_dep)

# What examples/run builds. This model is so small that optimising would only lengthen the wait for a first result.
executable(
  'digits_unoptimised',
  'main.cpp',
  dependencies: wick_dep,
  override_options: ['optimization=0'],
  build_by_default: false,
)
