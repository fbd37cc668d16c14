unit_tests += files('test_steps.c')
