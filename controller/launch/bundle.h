// The agent program with its loader and libraries, as sent to hosts that have none of them.
#pragma once

#include "common/base/error.h"

#include <stddef.h>

#define AGENT_PROGRAM "orderstorm-agent"

enum {
    CHECKSUM_BYTES = 65 // SHA-256 in hexadecimal
};

struct bundle_file {
    char *name;
    void *bytes;
    size_t size;
    char checksum[CHECKSUM_BYTES];
};

// Starts as {0}.
struct bundle {
    struct bundle_file *files;
    size_t count;
    const char *loader;            // the name of one file, or NULL for a static program
    char checksum[CHECKSUM_BYTES]; // of all the files
};

// Beside this program, or on PATH. The caller frees it.
char *bundle_find_agent(struct error *error);
// Call bundle_fini afterwards, also after failure.
bool bundle_collect(struct bundle *bundle, const char *agent_path, struct error *error);
void bundle_fini(struct bundle *bundle);
