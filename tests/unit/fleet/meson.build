unit_tests += files(
  'test_link.c',
)
