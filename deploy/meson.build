# Manual pages and completions are made from the programs' --help.
pages = {'orderstorm': 'bash-completion/completions', 'orderstorm-agent': 'bash-completion/completions'}
foreach suffix : ['', '-agent', '-capture', '-check', '-compare', '-demo', '-drop', '-keygen', '-load', '-pgbench', '-report', '-run', '-search', '-study', '-trend']
  pages += {'orderstorm@0@.1'.format(suffix): 'man/man1'}
endforeach

help_pages = find_program('help_pages.py')
foreach name, folder : meson.can_run_host_binaries() ? pages : {}
  custom_target(
    'page-' + name,
    output: name,
    command: [help_pages, controller_program, agent_program, '@OUTPUT@'],
    install: true,
    install_dir: get_option('datadir') / folder,
    install_mode: 'rw-r--r--',
  )
endforeach

# In a folder of its own, so that it shadows pgbench only for those who put that folder on PATH.
install_symlink(
  'pgbench',
  install_dir: 'lib/orderstorm/bin',
  pointing_to: '../../..' / get_option('bindir') / 'orderstorm',
)
