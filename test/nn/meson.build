sources = files('recurrent.cpp', 'spatial.cpp', 'structure.cpp')
