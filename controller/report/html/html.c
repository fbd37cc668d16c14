#include "controller/report/html/html.h"

#include "controller/report/html/sections.h"

bool html_write_report(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error)
{
    struct arena arena = {0};
    struct page page = {.summary = summary, .arena = &arena, .out = out};
    if (!timeline_read(&page.timeline, summary, folder, &arena, error))
        return false;
    page_collect_marks(&page);

    section_headline(&page);
    section_over_time(&page);
    section_transactions(&page);
    section_time_split(&page);
    section_agents(&page);
    section_server(&page);
    section_findings(&page);
    section_reproduce(&page);
    html_page_end(out);

    timeline_fini(&page.timeline);
    arena_clear(&arena);
    return true;
}
