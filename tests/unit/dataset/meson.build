unit_tests += files(
  'test_scale.c',
)
