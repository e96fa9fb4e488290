test_sources += files('printers.cpp')
