// Finds how much of the next log file repeats the end of the current one. Downloads of a log that
// is still growing overlap in this way, and a stderr log seldom has the line numbers that would
// show it.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct file_overlap {
    char *head; // the first bytes of the next file
    size_t head_bytes;
    // How many bytes at the end of the lines read so far are also the start of the next file.
    uint64_t bytes;
};

// `next_path` is the next log file, or NULL if there is none. A pipe cannot be read twice, so it is
// assumed to have no overlap.
void file_overlap_init(struct file_overlap *overlap, const char *next_path);
// Takes the current file's lines in order, each with its line feed.
void file_overlap_add_line(struct file_overlap *overlap, const char *line, size_t length);
void file_overlap_fini(struct file_overlap *overlap);
