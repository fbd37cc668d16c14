// All that someone needs to run the same again. The journal's header holds no secrets.
#include "controller/report/html/sections.h"
#include "controller/workloads/workloads.h"

#include <stdlib.h>
#include <string.h>

void page_write_settings(const struct page *page, const char *title, Pb__Setting *const *settings,
                         size_t count)
{
    if (count == 0)
        return;
    html_element(page->out, "h3", NULL, "%s", title);
    html_group_begin(page->out, "columns");
    size_t half = (count + 1) / 2;
    for (size_t first = 0; first < count; first += half) {
        html_table_begin(page->out, NULL);
        for (size_t i = first; i < first + half && i < count; i++)
            html_fact(page->out, settings[i]->name, "%s", settings[i]->value);
        html_table_end(page->out);
    }
    html_group_end(page->out);
}

static void write_versions(const struct page *page)
{
    const Pb__Header *header = page->summary->header;
    struct text versions = {0};
    text_add(&versions, "orderstorm %s; agents", header->version);
    for (size_t i = 0; i < header->n_agents; i++) {
        size_t first = 0;
        while (strcmp(header->agents[first]->version, header->agents[i]->version) != 0)
            first++;
        if (first == i)
            text_add(&versions, "%s %s", i > 0 ? "," : "", header->agents[i]->version);
    }
    html_fact(page->out, "Versions", "%s", versions.bytes);
    free(versions.bytes);
}

static void write_deviations(const struct page *page)
{
    struct verdict judged = workload_verdict(page->summary);
    const struct verdict *verdict = &judged;
    html_element(page->out, "h3", NULL, "Deviations from the standard");
    fputs("<ul>", page->out);
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->kind == FINDING_CONFORMING && finding->status >= FINDING_WARN)
            html_element(page->out, "li", NULL, "%s", finding->detail);
    }
    html_element(page->out, "li", NULL, "%s", verdict->workload->standing_deviations);
    fputs("</ul>", page->out);
}

void section_reproduce(const struct page *page)
{
    const Pb__Header *header = page->summary->header;
    const Pb__Workload *workload = header->workload;
    html_section_begin(page->out, "reproduce", "How to reproduce it");
    html_element(page->out, "pre", NULL, "%s", header->command);
    html_table_begin(page->out, NULL);
    html_fact(page->out, "Seed", "%llu", (unsigned long long)workload->seed);
    html_fact(page->out, "NURand constants", "C_LAST %u, C_ID %u, OL_I_ID %u", workload->c_last,
              workload->c_id, workload->c_item);
    write_versions(page);
    html_table_end(page->out);
    page_write_settings(page, "Settings", header->settings, header->n_settings);
    write_deviations(page);
    html_section_end(page->out);
}
