// A bundle is the agent program together with its dynamic loader and shared libraries. It is
// uploaded to hosts on which orderstorm is not installed.
#pragma once

#include "common/base/error.h"

#include <stddef.h>

#define AGENT_PROGRAM "orderstorm-agent"

struct bundle_file {
    char *name;
    void *bytes;
    size_t size; // how many of the bytes are sent to a host
    size_t mapped_bytes;
};

// Starts as {0}.
struct bundle {
    struct bundle_file *files;
    size_t count;
    // The name of the file that is the dynamic loader, or NULL for a static program.
    const char *loader;
    // Gives the name of the folder in which hosts cache these files. Every launch needs it, so it
    // is computed from the files' sizes and CRCs, which is much cheaper than the archive's SHA-256
    // checksums.
    uint64_t fingerprint;
};

// Returns the path of the agent program, which is looked for beside this program and then on PATH.
// The caller frees it.
char *bundle_find_agent(struct error *error);
// Call bundle_fini afterwards, also after failure.
bool bundle_collect(struct bundle *bundle, const char *agent_path, struct error *error);
void bundle_fini(struct bundle *bundle);
