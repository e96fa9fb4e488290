sources = files('replay.cpp')
