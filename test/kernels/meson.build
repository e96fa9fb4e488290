sources = files('long_sums.cpp')
low_level_sources = files('axes.cpp', 'pointwise.cpp', 'products.cpp')
