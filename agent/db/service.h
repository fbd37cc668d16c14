// Private to the database layer: libpq's connection service files. libpq reads them only as it
// connects, which is too late to look up a service's hosts off the loop and to try them in turn.
#pragma once

#include "common/base/error.h"

struct service_reader {
    const char *user_file;     // PGSERVICEFILE, or NULL
    const char *system_folder; // PGSYSCONFDIR, or NULL
    // False for an unknown keyword.
    bool (*take)(void *context, const char *keyword, const char *value);
    void *context;
};

// Hands over each setting of the service, from the user's file or else the system's.
bool service_read(const struct service_reader *reader, const char *name, struct error *error);
