// The hosts on which agents are started, from --hosts or --hosts-file. Initialise `struct hosts`
// with {0}, and release it by clearing its arena.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <stdint.h>

enum {
    MAX_HOST_WEIGHT = 1000000
};

struct host {
    const char *entry;       // as typed: [user@]host[:port]
    const char *name;        // the name of its agent: the entry, with the host in lower case
    const char *destination; // the argument for ssh: the entry without brackets or port
    uint16_t port;           // 0 unless given
    uint32_t weight;         // 0 unless given
    size_t line;             // its line number in the hosts file
};

struct hosts {
    struct host *items;
    size_t count;
    struct arena arena;
};

// Parses a list of hosts that are separated by commas or spaces.
bool hosts_parse_list(struct hosts *hosts, const char *list, struct error *error);
// Errors name the file and the line.
bool hosts_read_file(struct hosts *hosts, const char *path, struct error *error);
// Adds placeholder hosts for agents on this machine, named agent-1, agent-2 and so on.
void hosts_name_local(struct hosts *hosts, size_t count);
