controller_sources += files(
  'axis.c',
  'chart.c',
  'document.c',
  'html.c',
  'junit.c',
  'plain.c',
  'plot.c',
  'strips.c',
  'svg.c',
)
controller_sources += embed.process(
  'hover.js',
  'page.css',
)
