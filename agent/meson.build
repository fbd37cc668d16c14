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
# A shadow stack would not follow the fibers' jumps, so the program must not ask for one.
agent_arguments = cc.get_supported_arguments('-fcf-protection=branch')
agent_dep = declare_dependency(
  link_with: static_library(
    'agent',
    agent_sources,
    dependencies: agent_deps,
    c_args: agent_arguments,
    build_by_default: false,
  ),
  dependencies: agent_deps,
)
