unit_tests += files(
  'test_order.c',
)
