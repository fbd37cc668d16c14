unit_tests += files(
  'test_by_rate.c',
  'test_decide.c',
)
