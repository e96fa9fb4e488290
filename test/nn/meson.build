sources = files('intercepted.cpp', 'recurrent.cpp', 'spatial.cpp', 'structure.cpp')
