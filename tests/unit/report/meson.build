unit_tests += files(
  'test_counted_figures.c',
  'test_figures.c',
  'test_judging.c',
  'test_parts.c',
  'test_rate_outputs.c',
  'test_rules.c',
)
helper_programs += files(
  'synthetic_journal.c',
)
