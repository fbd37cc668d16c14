unit_tests += files(
  'test_decide.c',
)
