controller_sources += files(
  'cluster.c',
  'output.c',
  'result.c',
  'result_json.c',
  'result_json_rate.c',
  'sections_commands.c',
  'sections_fleet.c',
  'sections_rate.c',
  'sections_stages.c',
  'sections_transactions.c',
  'sections_verdict.c',
  'series.c',
)
