unit_tests += files(
  'test_cores.c',
  'test_fibers.c',
  'test_run_clock.c',
)
