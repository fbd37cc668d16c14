#include "controller/report/wait_fills.h"

#include <string.h>
#include <zlib.h>

enum {
    COMMON_EVENTS = 6, // each type of wait event reserves this many patterns for its usual events
    OTHERS_COLOUR = 6,
};

// PostgreSQL 17 changed the case of some names, such as WALSync, so case is ignored.
static const struct wait_family {
    const char *type; // NULL matches every other type of wait event
    unsigned colour;
    const char *common[COMMON_EVENTS];
} families[] = {
    {"CPU", 2, {""}},
    {"IO",
     0,
     {"WALSync", "DataFileRead", "WALWrite", "DataFileWrite", "DataFileExtend", "WALInitSync"}},
    {"Lock", 5, {"transactionid", "tuple", "relation", "extend", "advisory", "virtualxid"}},
    {"LWLock",
     3,
     {"WALWrite", "BufferContent", "WALInsert", "LockManager", "ProcArray", "BufferMapping"}},
    {"Client", 7, {"ClientRead", "ClientWrite"}},
    {"IPC", 1, {"SyncRep", "BufferIO", "ProcArrayGroupUpdate", "XactGroupUpdate"}},
    {NULL, 4, {"PgSleep", "BufferPin", "Extension", "SpinDelay"}},
};

static struct fill fill_of(const Pb__WaitEvent *event)
{
    const struct wait_family *family = families;
    while (family->type && strcmp(family->type, event->type) != 0)
        family++;
    for (unsigned i = 0; i < COMMON_EVENTS && family->common[i]; i++)
        if (strcasecmp(family->common[i], event->name) == 0)
            return (struct fill){family->colour, i};
    uLong hash = crc32(0, (const Bytef *)event->name, (uInt)strlen(event->name));
    return (struct fill){family->colour,
                         COMMON_EVENTS + (unsigned)(hash % (FILL_PATTERNS - COMMON_EVENTS))};
}

static bool repeats_earlier(const struct fill *fills, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (fills[i].colour == fills[index].colour && fills[i].pattern == fills[index].pattern)
            return true;
    return false;
}

void wait_fills_choose(const Pb__WaitEvent *const *events, size_t count, struct fill *fills)
{
    for (size_t i = 0; i < count; i++) {
        fills[i] = events[i] ? fill_of(events[i]) : (struct fill){OTHERS_COLOUR, 0};
        for (unsigned pattern = FILL_PATTERNS; pattern > 0 && repeats_earlier(fills, i);)
            fills[i].pattern = --pattern;
    }
}
