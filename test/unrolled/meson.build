sources = files('operators.cpp', 'random.cpp', 'states.cpp', 'unrolled.cpp')
