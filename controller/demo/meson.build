controller_sources += files('private_server.c')
command_sources += files('../commands/demo.c')
