unit_tests += files(
  'test_environment.c',
  'test_blame.c',
  'test_link.c',
  'test_task_queue.c',
)
