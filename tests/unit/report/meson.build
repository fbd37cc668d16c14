helper_programs += files('synthetic_journal.c')
