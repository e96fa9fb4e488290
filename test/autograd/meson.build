test_sources += files('optim.cpp', 'training_step.cpp')
test_sources += files('grad.cpp')
