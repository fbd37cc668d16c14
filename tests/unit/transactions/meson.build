unit_tests += files(
  'test_transaction_inputs.c',
)
helper_programs += files(
  'transact.c',
)
