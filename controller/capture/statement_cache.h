// Recognises a statement that differs only in its values from one that was parsed before, because
// parsing it again would cost about a hundred times as much.
#pragma once

#include "controller/capture/statement.h"

// Initialise it with {0}.
struct statement_cache {
    void *statements, *outlines, *samples; // the roots of binary trees for tsearch(3)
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
// The hash is the same for texts that differ only in their numbers and strings.
uint64_t statement_cache_hash(const char *text);
// Returns the statement, which lasts as long as the cache. For each of its slots it adds a value to
// `values`, encoded as in common/script/data_rows.h. `detail` is the log entry's detail, which has
// the parameters. It sets `omission` if this one execution cannot be kept.
const struct statement *statement_cache_find(struct statement_cache *cache, const char *text,
                                             uint64_t hash, const char *detail, struct text *values,
                                             enum omission *omission);
// Takes a statement that ends in a savepoint's name, and returns the same statement with "_" and
// `number` appended to that name.
const struct statement *statement_cache_number_savepoint(struct statement_cache *cache,
                                                         const struct statement *statement,
                                                         uint32_t number);
