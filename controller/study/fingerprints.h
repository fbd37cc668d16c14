// Digests by which a resumed study notices that a variant has changed, without storing its text.
#pragma once

#include "controller/study/plan.h"

// A command may contain a password, so this digest is salted and slow to compute (PBKDF2). It lives
// in the arena.
const char *fingerprint_of_command(const char *command, const char *salt, struct arena *arena);
// Version 1 of study.progress.json stored a digest of each variant's settings, where later versions
// store the settings. This computes that digest, in the arena, so that such a study can resume.
const char *fingerprint_of_format_1(const struct planned_variant *variant, struct arena *arena);
