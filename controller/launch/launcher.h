// The command that starts `sh` on a host, the script that it gets on standard input, and the lines
// that it answers with.
#pragma once

#include "common/base/error.h"
#include "controller/launch/hosts.h"

#include <stddef.h>
#include <wordexp.h>

// The agent program with its loader and libraries, as sent to hosts that have none of them.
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

// Starts as {0}.
struct launcher {
    wordexp_t words; // for wordfree, once it has any
    bool is_ssh;
};

// Splits the command into words as a shell would, but runs nothing.
bool launcher_parse(struct launcher *launcher, const char *command, struct error *error);

// A port on the host's loopback that ssh forwards to one on ours.
struct tunnel {
    uint16_t host_port; // 0 for no tunnel
    uint16_t our_port;
    bool uses_master; // the user's open connection, instead of one of our own
};

// Ends with NULL.
const char **launcher_command(const struct launcher *launcher, const struct host *host,
                              struct tunnel tunnel, struct arena *arena);

#define BOOTSTRAP_CONNECTED "orderstorm:connected"
#define BOOTSTRAP_SEND "orderstorm:send "  // and the number of a file in the bundle
#define BOOTSTRAP_READY "orderstorm:ready" // for the credentials

// Runs the program at `installed_path` or, if that is NULL, the bundle. `arguments` ends with
// NULL. The caller frees the script.
char *bootstrap_script(const char *installed_path, const struct bundle *bundle,
                       const char *const *arguments);
