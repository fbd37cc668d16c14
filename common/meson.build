common_sources = files(
  'clock.c',
  'error.c',
  'histogram.c',
  'interrupt.c',
  'interval.c',
  'log.c',
  'memory.c',
  'message.c',
  'option_value.c',
  'options.c',
  'options_file.c',
  'options_help.c',
  'parse.c',
  'process.c',
  'random.c',
  'text.c',
  'text_file.c',
  'tpcc.c',
)
subdir('wire')
common_sources += files('wire/http_page.c')

common_deps = [proto_dep, threads, libm, nng, inih]
common_dep = declare_dependency(
  link_with: static_library(
    'common',
    common_sources,
    include_directories: project_root,
    implicit_include_directories: false,
    dependencies: common_deps,
  ),
  include_directories: project_root,
  dependencies: common_deps,
)
