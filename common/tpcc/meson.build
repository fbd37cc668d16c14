common_sources += files(
  'tpcc.c',
)
