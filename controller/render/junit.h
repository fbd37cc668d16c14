// Writes test cases as JUnit XML, for a CI server. All strings are escaped, so they may be
// untrusted.
#pragma once

#include "common/base/memory.h"

#include <stdio.h>

enum junit_outcome {
    JUNIT_PASSED,
    JUNIT_FAILED,
    JUNIT_SKIPPED,
};

// Starts as {0}.
struct junit {
    struct arena arena;
    struct junit_case *first;
    struct junit_case *last;
    char *summary; // the buffer behind the stream of junit_begin_summary
    size_t summary_bytes;
};

// Adds a test case, and copies its strings. Add all the cases of one suite before those of the
// next.
void junit_add(struct junit *junit, const char *suite, const char *name, enum junit_outcome outcome,
               const char *detail);
// What is written to the stream between these two becomes the suite's case "summary".
FILE *junit_begin_summary(struct junit *junit);
void junit_end_summary(struct junit *junit, const char *suite, FILE *summary);
// The caller checks the stream for errors.
void junit_write(const struct junit *junit, FILE *out);
void junit_fini(struct junit *junit);
