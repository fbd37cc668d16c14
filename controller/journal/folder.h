// Claiming a folder for results without touching anything that exists.
#pragma once

#include "common/base/error.h"

#include <stddef.h>

struct folder {
    char *path;
    size_t made_levels; // how many of the path's last parts did not exist
};

// Takes `path` if it is empty or missing, making its parents too; for NULL, a new folder under
// ./results, named after the time.
bool folder_claim(struct folder *folder, const char *path, struct error *error);
// Frees the path, and removes the folders that were made if they are still empty.
void folder_release(struct folder *folder);
