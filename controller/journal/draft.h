// A file that replaces its older copy whole or not at all.
#pragma once

#include "common/base/error.h"

#include <stdio.h>

struct draft {
    FILE *out;
    char *path;
    char *draft_path;
};

// After success, end it with draft_publish or draft_discard. Errors name the file.
bool draft_open(struct draft *draft, const char *folder, const char *name, struct error *error);
bool draft_publish(struct draft *draft, struct error *error);
void draft_discard(struct draft *draft);
