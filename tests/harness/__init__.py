"""What end-to-end tests and benchmarks share: the programs, PostgreSQL servers and waiting."""
