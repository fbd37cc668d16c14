#include "controller/render/junit.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

struct junit_case {
    struct junit_case *next;
    const char *suite;
    const char *name;
    enum junit_outcome outcome;
    const char *detail;
};

// XML 1.0, section 2.2: printable text still may not hold U+FFFE or U+FFFF.
static const char *keep_text(struct junit *junit, const char *text, bool keep_newlines)
{
    char *kept = text_make_printable(arena_text(&junit->arena, text), keep_newlines);
    for (char *at = kept; (at = strstr(at, "\xef\xbf")); at += 2)
        if (at[2] == '\xbe' || at[2] == '\xbf')
            at[2] = '\xbd'; // the replacement character
    return kept;
}

void junit_add(struct junit *junit, const char *suite, const char *name, enum junit_outcome outcome,
               const char *detail)
{
    struct junit_case *added = arena_new(&junit->arena, 1, sizeof *added);
    *added = (struct junit_case){.suite = keep_text(junit, suite, false),
                                 .name = keep_text(junit, name, false),
                                 .outcome = outcome,
                                 .detail = keep_text(junit, detail ? detail : "", true)};
    *(junit->last ? &junit->last->next : &junit->first) = added;
    junit->last = added;
}

FILE *junit_begin_summary(struct junit *junit)
{
    return memory_check(open_memstream(&junit->summary, &junit->summary_bytes));
}

void junit_end_summary(struct junit *junit, const char *suite, FILE *summary)
{
    fclose(summary);
    junit_add(junit, suite, "summary", JUNIT_PASSED, junit->summary);
    free(junit->summary);
}

// In an attribute, only the first line of the text is written.
static void write_escaped(FILE *out, const char *text, bool is_attribute)
{
    for (; *text && !(is_attribute && *text == '\n'); text++) {
        if (strchr("&<>\"", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

static void write_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    write_escaped(out, value, true);
    fputc('"', out);
}

// Writes the counts of tests as attributes. Jenkins's schema allows `skipped` on a <testsuite>, but
// not on the enclosing <testsuites>.
static void write_counts(FILE *out, const struct junit_case *first, const struct junit_case *end,
                         bool is_suite)
{
    size_t all = 0, failed = 0, skipped = 0;
    for (const struct junit_case *test = first; test != end; test = test->next) {
        all++;
        failed += test->outcome == JUNIT_FAILED;
        skipped += test->outcome == JUNIT_SKIPPED;
    }
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"0\"", all, failed);
    if (is_suite)
        fprintf(out, " skipped=\"%zu\"", skipped);
    fputs(">\n", out);
}

static void write_case(FILE *out, const struct junit_case *test)
{
    static const char *const elements[] = {
        [JUNIT_PASSED] = "system-out", [JUNIT_FAILED] = "failure", [JUNIT_SKIPPED] = "skipped"};
    fputs("    <testcase", out);
    write_attribute(out, "classname", test->suite);
    write_attribute(out, "name", test->name);
    fprintf(out, ">\n      <%s", elements[test->outcome]);
    if (test->outcome != JUNIT_PASSED)
        write_attribute(out, "message", test->detail);
    fputc('>', out);
    write_escaped(out, test->detail, false);
    fprintf(out, "</%s>\n    </testcase>\n", elements[test->outcome]);
}

void junit_write(const struct junit *junit, FILE *out)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"orderstorm\"", out);
    write_counts(out, junit->first, NULL, false);
    for (const struct junit_case *test = junit->first; test;) {
        const struct junit_case *end = test;
        while (end && strcmp(end->suite, test->suite) == 0)
            end = end->next;
        fputs("  <testsuite", out);
        write_attribute(out, "name", test->suite);
        write_counts(out, test, end, true);
        for (; test != end; test = test->next)
            write_case(out, test);
        fputs("  </testsuite>\n", out);
    }
    fputs("</testsuites>\n", out);
}

void junit_fini(struct junit *junit)
{
    arena_clear(&junit->arena);
    *junit = (struct junit){0};
}
