unit_tests += files(
  'test_cores.c',
  'test_fibers.c',
)
