unit_tests += files(
  'test_coordinator.c',
  'test_plan.c',
  'test_start.c',
)
