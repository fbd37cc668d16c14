unit_tests += files()
