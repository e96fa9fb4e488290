sources = files(
  'control.cpp',
  'extremes.cpp',
  'function.cpp',
  'function_results.cpp',
  'grad.cpp',
  'gradient_sum.cpp',
  'jacobian.cpp',
  'optim.cpp',
  'spatial.cpp',
  'training_step.cpp',
  'unused.cpp',
)
