cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_tests = []
# For end-to-end tests and benchmarks to call.
helper_programs = files('bench/workers.c')
subdir('unit/common')
subdir('unit/compare')
subdir('unit/dataset')
subdir('unit/db')
subdir('unit/engine')
subdir('unit/fleet')
subdir('unit/oracle')
subdir('unit/render')
subdir('unit/report')
subdir('unit/run')
subdir('unit/runtime')
subdir('unit/script')
subdir('unit/search')
subdir('unit/study')
subdir('unit/transactions')
subdir('unit/trend')
subdir('unit/view')

fs = import('fs')
everything = [agent_dep, controller_dep, cmocka]
foreach source : unit_tests
  test(fs.stem(source), executable(fs.stem(source), source, dependencies: everything), timeout: 300)
endforeach
foreach source : helper_programs
  executable(fs.stem(source), source, dependencies: everything)
endforeach

# libpq-dev brings OpenSSL.
executable('replay_server', 'bench/replay_server.c', dependencies: [everything, dependency('openssl')])

if get_option('fuzzers')
  foreach source : files('fuzz/fuzz_capture.c', 'fuzz/fuzz_data.c',
                         'fuzz/fuzz_histogram.c', 'fuzz/fuzz_journal.c',
                         'fuzz/fuzz_link.c', 'fuzz/fuzz_script.c')
    executable(fs.stem(source), source, dependencies: everything, link_args: '-fsanitize=fuzzer')
  endforeach
endif
