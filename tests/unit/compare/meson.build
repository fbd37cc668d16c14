unit_tests += files(
  'test_bounds.c',
  'test_error_rates.c',
  'test_gate.c',
  'test_steady.c',
  'test_study_result.c',
)
