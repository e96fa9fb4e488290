executable('digits', 'main.cpp', dependencies: wick_compiled_dep)

# What examples/run builds. This model is so small that optimising would only lengthen the wait for a first result.
executable(
  'digits_unoptimised',
  parts['compiler'], parts['kernels'], 'main.cpp', parts['io'], parts['runtime'],
  dependencies: wick_compiled_dep.partial_dependency(compile_args: true, includes: true, link_args: true),
  override_options: ['optimization=0'],
  build_by_default: false,
)
