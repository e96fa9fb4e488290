test_sources += files('grad.cpp', 'control.cpp', 'function.cpp', 'optim.cpp', 'training_step.cpp')
