common_sources = []
subdir('base')
subdir('cli')
subdir('measure')
subdir('script')
subdir('tpcc')
subdir('wire')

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
