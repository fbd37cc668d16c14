agent_sources = []
subdir('db')
subdir('engine')
subdir('link')
subdir('runtime')
subdir('server')
subdir('workloads/script')
subdir('workloads/tpcc')
subdir('workloads/tpcc/dataset')
subdir('workloads/tpcc/transactions')

agent_deps = [common_dep, libev, libpq]
agent_dep = declare_dependency(
  link_with: static_library('agent', agent_sources, dependencies: agent_deps),
  dependencies: agent_deps,
)
