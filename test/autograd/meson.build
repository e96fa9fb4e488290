test_sources += files('optim.cpp')
test_sources += files('grad.cpp')
