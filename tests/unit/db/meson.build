unit_tests += files(
  'test_binary.c',
  'test_refusals.c',
  'test_sqlstate.c',
)
