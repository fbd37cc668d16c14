unit_tests += files(
  'test_link.c',
  'test_task_queue.c',
)
