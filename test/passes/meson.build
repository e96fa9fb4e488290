test_sources += files('passes.cpp', 'random_graphs.cpp', 'random_layers.cpp')
