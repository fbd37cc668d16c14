controller_sources += files(
  'axis.c',
  'chart.c',
  'document.c',
  'html.c',
  'plain.c',
  'svg.c',
)
controller_sources += embed.process(
  'hover.js',
  'page.css',
)
