unit_tests += files(
  'test_schedule.c',
)
