sources = files('edit.cpp', 'printers.cpp')
