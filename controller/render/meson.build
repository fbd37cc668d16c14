controller_sources += files(
  'axis.c',
  'chart.c',
  'document.c',
  'marks.c',
  'markup.c',
  'percentile_curve.c',
  'plot.c',
  'shapes.c',
)
controller_sources += embed.process(
  'hover.js',
  'page.css',
)
