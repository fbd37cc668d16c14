project(
  'orderstorm',
  'c',
  version: '0.3.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DORDERSTORM_VERSION="@0@"'.format(meson.project_version()),
  '-Wconversion',
  '-Wshadow',
  '-Wmissing-prototypes',
  language: 'c',
)
# Lazy binding would run the dynamic linker on a fiber's small stack.
add_project_link_arguments('-Wl,-z,now', language: 'c')
add_project_arguments('-fno-plt', language: 'c')

if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

threads = dependency('threads')
libm = cc.find_library('m')
protobuf_c = dependency('libprotobuf-c')
libpq = dependency('libpq')
jansson = dependency('jansson')
inih = dependency('inih')
zlib = dependency('zlib')
ncursesw = dependency('ncursesw')
# These ship no pkg-config files.
libev = cc.find_library('ev', has_headers: 'ev.h')
libpg_query = cc.find_library('pg_query', has_headers: 'pg_query.h')
libcsv = cc.find_library('csv', has_headers: 'csv.h')
# mbedTLS must be the one that nng links.
nng_prefix = get_option('nng_prefix')
nng_dirs = nng_prefix == '' ? [] : [nng_prefix / 'lib']
if nng_prefix != ''
  add_project_arguments('-isystem', nng_prefix / 'include', language: 'c')
  nng_headers = []
else
  nng_headers = ['nng/nng.h', 'mbedtls/x509_crt.h']
endif
nng = cc.find_library('nng', dirs: nng_dirs, has_headers: nng_headers)
mbedtls = [cc.find_library('mbedx509', dirs: nng_dirs), cc.find_library('mbedcrypto', dirs: nng_dirs)]

project_root = include_directories('.')

# embed.process('payment.sql') makes "payment.sql.h"; see the script for the names in it.
embed = generator(
  find_program('deploy/embed.py'),
  output: '@PLAINNAME@.h',
  arguments: ['@INPUT@', '@OUTPUT@'],
)

subdir('proto')
subdir('common')
subdir('agent')
subdir('controller')
subdir('tests')

# A transaction passes through many small functions in different files. Link-time optimisation joins
# them, so a fast agent is compiled on its own. The tests link the ordinary libraries, which is quicker.
if get_option('optimization') in ['2', '3'] and cc.get_id() == 'gcc'
  agent_program = executable(
    'orderstorm-agent',
    ['agent/main.c', agent_sources, common_sources],
    dependencies: [common_deps, libev, libpq],
    c_args: agent_arguments,
    # With several partitions, GCC warns unless make is installed.
    link_args: [agent_arguments, '-flto-partition=one'],
    override_options: ['b_lto=true'],
    install: true,
  )
else
  agent_program = executable('orderstorm-agent', 'agent/main.c', dependencies: agent_dep, install: true)
endif
controller_program = executable(
  'orderstorm',
  ['controller/main.c', command_sources],
  dependencies: controller_dep,
  install: true,
)
subdir('deploy')
