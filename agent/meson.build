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
  # A shadow stack would not follow the fibers' jumps, so the program must not ask for one.
  link_with: static_library(
    'agent',
    agent_sources,
    dependencies: agent_deps,
    c_args: cc.get_supported_arguments('-fcf-protection=branch'),
  ),
  dependencies: agent_deps,
)
