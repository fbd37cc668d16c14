unit_tests += files(
  'test_counted_figures.c',
  'test_drill.c',
  'test_diagnosis.c',
  'test_figure_table.c',
  'test_figures.c',
  'test_judging.c',
  'test_network.c',
  'test_parts.c',
  'test_rate_outputs.c',
  'test_replica_figures.c',
  'test_rules.c',
  'test_server_figures.c',
)
helper_programs += files(
  'synthetic_journal.c',
)
