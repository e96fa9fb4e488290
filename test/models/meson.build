sources = files('digits.cpp', 'voice_activity.cpp')
