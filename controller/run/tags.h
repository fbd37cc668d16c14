// --tag KEY=VALUE: what a run was made of, such as a commit. Tags are not settings of the run.
#pragma once

#include "common/cli/options.h"
#include "journal.pb-c.h"

// Checks the items of --tag. Failure means that the user's settings are wrong.
bool tags_check(const struct option_list *tags, struct error *error);
// Puts checked tags in the header.
void tags_record(const struct option_list *tags, Pb__Header *header, struct arena *arena);
