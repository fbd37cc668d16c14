unit_tests += files(
  'test_judging.c',
)
helper_programs += files(
  'synthetic_journal.c',
)
