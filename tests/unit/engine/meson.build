unit_tests += files(
  'test_job_queue.c',
  'test_service.c',
)
