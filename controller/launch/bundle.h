// The agent program with its loader and libraries, as sent to hosts that have none of them.
#pragma once

#include "common/base/error.h"

#include <stddef.h>

#define AGENT_PROGRAM "orderstorm-agent"

struct bundle_file {
    char *name;
    void *bytes;
    size_t size; // of what a host gets
    size_t mapped_bytes;
};

// Starts as {0}.
struct bundle {
    struct bundle_file *files;
    size_t count;
    const char *loader; // the name of one file, or NULL for a static program
    // Names the hosts' folder for these files. Every launch needs it, so it is made from their
    // sizes and CRCs, which cost a small fraction of what the archive's SHA-256 checksums do.
    uint64_t fingerprint;
};

// Beside this program, or on PATH. The caller frees it.
char *bundle_find_agent(struct error *error);
// Call bundle_fini afterwards, also after failure.
bool bundle_collect(struct bundle *bundle, const char *agent_path, struct error *error);
void bundle_fini(struct bundle *bundle);
