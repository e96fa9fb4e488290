test_sources += files('optim.cpp')
