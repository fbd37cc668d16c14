// The hosts that get an agent, from --hosts or --hosts-file. Starts as {0}; clear its arena.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <stdint.h>

enum {
    MAX_HOST_WEIGHT = 1000000
};

struct host {
    const char *entry;       // as typed: [user@]host[:port]
    const char *name;        // of its agent: the entry with the host in lower case
    const char *destination; // for ssh: without brackets and port
    uint16_t port;           // 0 unless given
    uint32_t weight;         // 0 unless given
    size_t line;             // in the file
};

struct hosts {
    struct host *items;
    size_t count;
    struct arena arena;
};

// Separated by commas or spaces.
bool hosts_parse_list(struct hosts *hosts, const char *list, struct error *error);
// Errors name the file and the line.
bool hosts_read_file(struct hosts *hosts, const char *path, struct error *error);
// Stand-ins for agents on this machine: agent-1, agent-2 and so on.
void hosts_name_local(struct hosts *hosts, size_t count);
