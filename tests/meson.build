cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

# Each file in unit_tests is a cmocka program that `meson test` runs. Each in helper_programs is
# built for end-to-end tests and benchmarks to call. Both are named after their files.
unit_tests = []
helper_programs = []
foreach area : [
  'common',
  'runtime',
  'db',
  'transactions',
  'driver',
  'dataset',
  'fleet',
  'run',
  'report',
  'view',
  'compare',
  'search',
]
  subdir('unit' / area)
endforeach

fs = import('fs')
everything = [agent_dep, controller_dep, cmocka]
foreach source : unit_tests
  test(fs.stem(source), executable(fs.stem(source), source, dependencies: everything), timeout: 120)
endforeach
foreach source : helper_programs
  executable(fs.stem(source), source, dependencies: everything)
endforeach
