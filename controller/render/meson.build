controller_sources += files(
  'axis.c',
  'chart.c',
  'document.c',
  'html.c',
  'plain.c',
  'plot.c',
  'svg.c',
)
controller_sources += embed.process(
  'hover.js',
  'page.css',
)
