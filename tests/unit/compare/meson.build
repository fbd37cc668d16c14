unit_tests += files(
  'test_error_rates.c',
)
