test_sources += files('printers.cpp')
test_sources += files('edit.cpp')
