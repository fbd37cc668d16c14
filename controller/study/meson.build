controller_sources += files(
  'before.c',
  'fingerprints.c',
  'junit_cases.c',
  'order.c',
  'plan.c',
  'progress.c',
  'report.c',
  'report_document.c',
  'report_findings.c',
  'rounds.c',
  'server.c',
)
