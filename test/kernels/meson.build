test_sources += files('axes.cpp', 'long_sums.cpp', 'pointwise.cpp', 'products.cpp')
