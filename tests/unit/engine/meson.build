unit_tests += files(
  'test_commit_sample.c',
  'test_conforming.c',
  'test_counted.c',
  'test_job_queue.c',
  'test_late_start.c',
  'test_parking.c',
  'test_rate.c',
  'test_service.c',
)
