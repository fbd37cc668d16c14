controller_sources = []
subdir('commands')
subdir('fleet')
subdir('dataset')
subdir('run')
subdir('demo')
subdir('report')
subdir('report/html')
subdir('view')
subdir('compare')
subdir('search')

controller_deps = [common_dep, libev, jansson, zlib, ncursesw, mbedtls]
controller_dep = declare_dependency(
  link_with: static_library('controller', controller_sources, dependencies: controller_deps),
  dependencies: controller_deps,
)
