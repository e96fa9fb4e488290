test_sources += files('grad.cpp', 'control.cpp', 'function.cpp', 'optim.cpp', 'spatial.cpp', 'training_step.cpp')
