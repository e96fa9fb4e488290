sources = files('random.cpp')
