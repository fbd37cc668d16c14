cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_tests = files(
  'unit/common/test_histogram.c',
  'unit/common/test_values.c',
  'unit/compare/test_error_rates.c',
  'unit/dataset/test_scale.c',
  'unit/db/test_binary.c',
  'unit/driver/test_schedule.c',
  'unit/fleet/test_link.c',
  'unit/report/test_judging.c',
  'unit/run/test_coordinator.c',
  'unit/run/test_plan.c',
  'unit/runtime/test_cores.c',
  'unit/runtime/test_fibers.c',
  'unit/search/test_decide.c',
  'unit/transactions/test_transaction_inputs.c',
  'unit/view/test_load_progress.c',
  'unit/view/test_run_progress.c',
  'unit/view/test_view_events.c',
)
# For end-to-end tests and benchmarks to call.
helper_programs = files(
  'bench/workers.c',
  'unit/report/synthetic_journal.c',
  'unit/transactions/transact.c',
  'unit/view/view_rehearsal.c',
)

fs = import('fs')
everything = [agent_dep, controller_dep, cmocka]
foreach source : unit_tests
  test(fs.stem(source), executable(fs.stem(source), source, dependencies: everything), timeout: 300)
endforeach
foreach source : helper_programs
  executable(fs.stem(source), source, dependencies: everything)
endforeach

if get_option('fuzzers')
  foreach source : files('fuzz/fuzz_histogram.c', 'fuzz/fuzz_journal.c', 'fuzz/fuzz_link.c')
    executable(fs.stem(source), source, dependencies: everything, link_args: '-fsanitize=fuzzer')
  endforeach
endif
