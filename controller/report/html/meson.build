controller_sources += files(
  'axis.c',
  'chart.c',
  'html.c',
  'marks.c',
  'markup.c',
  'percentile_curve.c',
  'plot.c',
  'section_agents.c',
  'section_headline.c',
  'section_reproduce.c',
  'section_server.c',
  'section_time.c',
  'section_transactions.c',
  'shapes.c',
  'timeline.c',
)
controller_sources += embed.process('hover.js', 'page.css')
