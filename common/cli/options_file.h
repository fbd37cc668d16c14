// The settings file of --config: INI, with a key for each option. docs/settings.md has the rules.
#pragma once

#include "common/base/text.h"
#include "common/cli/options.h"

// Gives the invocation the file's values for its command. Errors name the file and the line.
bool options_file_read(struct invocation *invocation, const char *path, struct error *error);

// Adds a line that options_file_read reads back as this value.
void options_file_add_line(struct text *file, const char *name, const char *value);
