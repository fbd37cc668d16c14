unit_tests += files(
  'test_histogram.c',
  'test_options.c',
  'test_values.c',
)
