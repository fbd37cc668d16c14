unit_tests += files(
  'test_load_progress.c',
  'test_run_progress.c',
  'test_view_events.c',
)
helper_programs += files(
  'view_rehearsal.c',
)
