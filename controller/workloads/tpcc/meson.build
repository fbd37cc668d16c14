controller_sources += files(
  'delivery_csv.c',
  'reconciliation.c',
  'report.c',
  'rules.c',
  'rules_conduct.c',
  'rules_inputs.c',
  'rules_tables.c',
)
