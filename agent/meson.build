agent_sources = []
subdir('runtime')
subdir('db')
subdir('link')
subdir('outbox')
subdir('server')
subdir('tpcc/transactions')
subdir('tpcc/driver')
subdir('tpcc/dataset')

agent_deps = [common_dep, libev, libpq]
agent_dep = declare_dependency(
  link_with: static_library('agent', agent_sources, dependencies: agent_deps),
  dependencies: agent_deps,
)
