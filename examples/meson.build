example_programs = [command]
foreach name : [
  'amp_plugin', 'blas_backend', 'cart_pole', 'chat', 'custom_operator', 'decode_loop', 'denoise', 'digits', 'early_exit',
  'feature_extractor', 'fine_tune', 'flop_counter', 'lora', 'moving_average', 'resnet18', 'rewrite', 'ring_buffer',
  'sentence_embedding', 'swap_head', 'text_generation', 'tone_knob', 'train_digits', 'voice_activity', 'walking_policy',
]
  subdir(name)
endforeach

if not get_option('tests')
  subdir_done()
endif

# The examples whose results are checked, and those whose saved programs are. An example that was not built for want of
# a library fails.
checked = [
  'text_generation', 'decode_loop', 'sentence_embedding', 'resnet18', 'feature_extractor', 'train_digits', 'fine_tune',
  'blas_backend', 'convert', 'custom_operator', 'early_exit', 'fetch', 'flop_counter', 'inspect', 'rewrite', 'ring_buffer',
  'swap_head', 'tone_knob', 'lora', 'moving_average', 'chat', 'cart_pole',
]
saved = [
  'text_generation', 'decode_loop', 'sentence_embedding', 'resnet18', 'feature_extractor', 'digits', 'early_exit',
  'rewrite', 'swap_head', 'tone_knob',
]
if shared_folder != ''
  checked += ['amp_plugin', 'denoise', 'voice_activity', 'walking_policy']
  saved += ['amp_plugin', 'voice_activity', 'walking_policy']
endif

examples_script = find_program('../test/build/examples.sh')
foreach kind, names : {'results': checked, 'saved': saved}
  foreach name : names
    test(
      f'@name@, @kind@',
      examples_script,
      args: [meson.current_build_dir(), kind, name, shared_folder],
      depends: example_programs,
      suite: 'examples',
    )
  endforeach
endforeach

test(
  'examples/run',
  find_program('run'),
  args: get_option('werror') ? ['-Dwerror=true'] : [],
  env: {'CXX': compiler_command, 'WICK_BUILD': meson.current_build_dir() / 'run'},
  depends: nothing,
  priority: 1,
  suite: 'examples',
)
