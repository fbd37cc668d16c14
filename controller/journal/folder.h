// A folder for results: claiming it without touching anything that exists, and writing its files.
#pragma once

#include "common/base/error.h"

#include <stdio.h>

struct folder {
    char *path;
    size_t made_levels; // How many folders at the end of `path` folder_claim had to create.
};

// Claims `path` as a result folder if it is empty or missing, and creates it and its parents as
// needed. If `path` is NULL, it creates a new folder under ./results, named after the time.
bool folder_claim(struct folder *folder, const char *path, struct error *error);
// Frees the path, and removes the folders that were made if they are still empty.
void folder_release(struct folder *folder);

// Has `write` fill a file, which replaces its older copy whole or not at all. `write` need not
// check `out` for errors. The error names the file.
bool folder_replace_file(const char *folder, const char *name,
                         bool (*write)(void *context, FILE *out, struct error *error),
                         void *context, struct error *error);
// Copies the file `name` from one folder to another, replacing any older copy whole or not at all.
// It succeeds without copying if the file does not exist.
bool folder_copy_file(const char *from, const char *to, const char *name, struct error *error);
