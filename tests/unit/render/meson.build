unit_tests += files(
  'test_document.c',
)
