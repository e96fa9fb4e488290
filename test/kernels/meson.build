sources = files('long_sums.cpp', 'routes.cpp', 'spectral.cpp')
low_level_sources = files('axes.cpp', 'pointwise.cpp', 'products.cpp', 'quantized.cpp')
