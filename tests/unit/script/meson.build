unit_tests += files(
  'test_language.c',
)
