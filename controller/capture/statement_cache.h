// Recognises a statement that differs only in its values from one that was parsed before. Parsing
// costs a hundred times as much.
#pragma once

#include "controller/capture/statement.h"

// It starts as {0}.
struct statement_cache {
    void *statements; // trees of tsearch
    void *samples;
    struct arena statement_arena;
    struct arena sample_arena;
    size_t statement_bytes;
    size_t sample_bytes;
    size_t longest_whole_parameter;
    struct text value, list, parameters;
    size_t *parameter_offsets;
    size_t parameter_count;
};

void statement_cache_fini(struct statement_cache *cache);
// The same for texts that differ only in their numbers and strings.
uint64_t statement_cache_hash(const char *text);
// Finds the statement, which lasts as long as the cache, and adds a value for each of its slots as
// common/script/data_rows.h encodes them. `detail` is that of the log's entry. It sets `omission`
// if this one execution cannot be kept.
const struct statement *statement_cache_find(struct statement_cache *cache, const char *text,
                                             uint64_t hash, const char *detail, struct text *values,
                                             enum omission *omission);
