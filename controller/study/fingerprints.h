// What a study keeps in place of texts that it must not or did not store.
#pragma once

#include "controller/study/plan.h"

// A command may hold a password, so this is salted, and slow to guess at. It lives in the arena.
const char *fingerprint_of_command(const char *command, const char *salt, struct arena *arena);
// All that format 1 of the progress file knows of a variant's settings. It lives in the arena.
const char *fingerprint_of_format_1(const struct planned_variant *variant, struct arena *arena);
