controller_sources += files(
  'delivery_log.c',
  'mix.c',
  'rules_conduct.c',
  'rules_inputs.c',
)
