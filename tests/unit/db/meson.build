unit_tests += files(
  'test_binary.c',
)
