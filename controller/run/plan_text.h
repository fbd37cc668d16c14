// A planned run, for people.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

#include <stdio.h>

// One line without its newline. The caller frees it.
char *plan_text_headline(const Pb__Header *header);
// What --dry-run shows: the headline, the servers and a row for each agent.
void plan_text_print(const Pb__Header *header, FILE *out);
// Writes settings.ini, which --config reruns.
bool plan_text_write_settings(const Pb__Header *header, const char *folder, struct error *error);
