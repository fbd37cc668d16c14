controller_sources = []
subdir('capture')
subdir('commands')
subdir('compare')
subdir('demo')
subdir('diagnosis')
subdir('figures')
subdir('fleet')
subdir('journal')
subdir('launch')
subdir('live')
subdir('render')
subdir('report')
subdir('run')
subdir('search')
subdir('series')
subdir('study')
subdir('trend')
subdir('verdict')
subdir('workloads')
subdir('workloads/script')
subdir('workloads/script/dataset')
subdir('workloads/script/planning')
subdir('workloads/tpcc')
subdir('workloads/tpcc/dataset')
subdir('workloads/tpcc/planning')

controller_deps = [common_dep, libev, libcsv, libpg_query, jansson, zlib, ncursesw, mbedtls]
controller_dep = declare_dependency(
  link_with: static_library('controller', controller_sources, dependencies: controller_deps),
  dependencies: controller_deps,
)
