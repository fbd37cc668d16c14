# Workloads in invented time, and their truth. Each test here may use all of it.
oracle_deps = [agent_dep, controller_dep, cmocka]
oracle = static_library('oracle', 'model.c', 'played_run.c', 'player.c', 'scenario.c', 'truth.c',
                        dependencies: oracle_deps)

test('test_conclusions',
     executable('test_conclusions', 'test_conclusions.c', link_with: oracle,
                dependencies: oracle_deps),
     timeout: 600)

test('test_single_runs',
     executable('test_single_runs', 'test_single_runs.c', 'check_figures.c', 'check_verdict.c',
                'ledger.c', link_with: oracle, dependencies: oracle_deps),
     timeout: 300)

test('test_rehearsals',
     executable('test_rehearsals', 'test_rehearsals.c', 'check_figures.c', 'ledger.c',
                'rehearsal.c', link_with: oracle, dependencies: oracle_deps),
     timeout: 300)
