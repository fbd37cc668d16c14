controller_sources += files(
  'canvas.c',
  'display.c',
  'load_progress.c',
  'load_view.c',
  'metrics.c',
  'run_figures.c',
  'run_line.c',
  'run_progress.c',
  'run_screen.c',
  'run_view.c',
  'settings.c',
  'terminal.c',
)
