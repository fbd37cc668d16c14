proto_names = ['catalog', 'database', 'dataset', 'event', 'host', 'interval', 'journal', 'link', 'run', 'script', 'server', 'task']

proto_inputs = []
proto_outputs = []
foreach name : proto_names
  proto_inputs += name + '.proto'
  proto_outputs += [name + '.pb-c.c', name + '.pb-c.h']
endforeach

proto_generated = custom_target(
  'protobuf-c',
  input: proto_inputs,
  output: proto_outputs,
  command: [find_program('protoc-c'), '-I@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

proto_headers = []
foreach index : range(proto_names.length())
  proto_headers += proto_generated[2 * index + 1]
endforeach

proto_dep = declare_dependency(
  link_with: static_library('proto', proto_generated, dependencies: protobuf_c),
  sources: proto_headers,
  include_directories: include_directories('.'),
  dependencies: protobuf_c,
)
