test_sources += files('axes.cpp', 'pointwise.cpp', 'products.cpp')
