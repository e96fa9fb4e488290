low_level_sources = files('verify.cpp')
