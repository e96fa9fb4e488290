subdir('digits')
subdir('voice_activity')
