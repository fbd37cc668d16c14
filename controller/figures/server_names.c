#include "controller/figures/server_names.h"

#include <math.h>

const struct named_server_figure named_server_figures[] = {
    {"wal_bytes", "WAL written", SERVER_WAL_BYTES, false, false},
    {"wal_bytes_per_transaction", "WAL per transaction", SERVER_WAL_BYTES, true, true},
    {"full_page_images", "Full-page images", SERVER_FULL_PAGE_IMAGES, false, false},
    {"blocks_hit", "Blocks found in shared buffers", SERVER_BLOCKS_HIT, false, false},
    {"blocks_read", "Blocks read", SERVER_BLOCKS_READ, false, false},
    {"blocks_read_per_transaction", "Blocks read per transaction", SERVER_BLOCKS_READ, true, true},
    {"checkpoints_timed", "Timed checkpoints", SERVER_CHECKPOINTS_TIMED, false, true},
    {"checkpoints_requested", "Requested checkpoints", SERVER_CHECKPOINTS_REQUESTED, false, true},
    {"autovacuums", "Autovacuums", SERVER_AUTOVACUUMS, false, false},
    {"blocks_evicted", "Blocks evicted", SERVER_EVICTIONS, false, false},
    {"blocks_written_by_sessions", "Blocks written by sessions", SERVER_CLIENT_WRITES, false,
     false},
};

double server_figure_value(const struct named_server_figure *named,
                           const struct server_figures *figures)
{
    return (named->per_transaction ? figures->per_transaction : figures->growth)[named->counter];
}

struct short_text server_counter_text(enum server_counter counter, double value)
{
    if (isnan(value))
        return (struct short_text){"-"};
    uint64_t whole = (uint64_t)fmin(round(value), 0x1p63);
    if (counter == SERVER_WAL_BYTES)
        return text_bytes(whole);
    return value == round(value) ? text_count(whole) : text_tps(value);
}
