sources = files('native.cpp', 'saved_objects.cpp')
