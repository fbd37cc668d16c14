unit_tests += files(
  'test_ledger.c',
  'test_transaction_inputs.c',
)
helper_programs += files(
  'transact.c',
)
