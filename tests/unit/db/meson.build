unit_tests += files(
  'test_binary.c',
  'test_sqlstate.c',
)
