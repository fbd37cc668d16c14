common_sources += files(
  'option_value.c',
  'options.c',
  'options_file.c',
  'options_help.c',
)
