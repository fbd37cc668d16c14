#include "controller/report/hosts.h"

#include "controller/journal/result_values.h"

#define MIB (1024.0 * 1024)

static const struct {
    const char *key; // the measure's key in result.json
    const char *name;
    double chart_scale;
} measures[HOST_MEASURES] = {
    [HOST_CPU] = {"cpu_share", "busy", 100},
    [HOST_IOWAIT] = {"iowait_share", "waiting for a disk", 100},
    [HOST_READS] = {"disk_read_bytes", "read", 1 / MIB},
    [HOST_WRITES] = {"disk_write_bytes", "written", 1 / MIB},
};

// For CPU and I/O wait, the mean share. For the disks, the bytes of the whole measured interval.
static double total_of(const struct summary *summary, size_t host, enum host_measure measure)
{
    double mean = host_mean(summary, host, measure);
    return measure < HOST_READS ? mean : round(mean * summary->measured_s);
}

void hosts_add_to_result(json_t *root, const struct summary *summary)
{
    json_t *hosts = put_array(root, "hosts");
    for (size_t host = 0; host < summary->header->n_watched_hosts; host++) {
        json_t *object = append_object(hosts);
        put_text(object, "name", summary->header->watched_hosts[host]);
        for (enum host_measure measure = 0; measure < HOST_MEASURES; measure++)
            put_number(object, measures[measure].key, total_of(summary, host, measure));
    }
}

// Charts two measures together: `first`, and the one that follows it in the enum.
static void add_chart(struct report *report, size_t host, enum host_measure first,
                      struct chart chart)
{
    for (size_t i = 0; i < 2; i++) {
        enum host_measure measure = first + (enum host_measure)i;
        double *values = values_new(report->arena, chart.count);
        for (size_t second = 0; second < chart.count; second++)
            values[second] = measures[measure].chart_scale *
                             host_in_second(&report->summary->hosts[host], measure, second);
        chart.series[i] = (struct series){measures[measure].name, values};
    }
    document_chart(report->document, &chart);
}

static void add_host_charts(struct report *report, size_t host)
{
    const char *name = report->summary->header->watched_hosts[host];
    struct chart chart = report->time_chart;
    chart.half_width = true;
    chart.empty_note = "The host did not report this.";
    chart.title = arena_format(report->arena, "CPU of %s", name);
    chart.y = (struct axis){.title = "of all cores", .unit = UNIT_PERCENT};
    add_chart(report, host, HOST_CPU, chart);
    chart.title = arena_format(report->arena, "Disks of %s", name);
    chart.y = (struct axis){.title = "MiB per second"};
    add_chart(report, host, HOST_READS, chart);
}

void hosts_add_section(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
    if (host_with_most(summary, HOST_CPU) == summary->header->n_watched_hosts &&
        summary->hosts->second_count < 2)
        return;
    document_section(document, "hosts", "Hosts");
    struct table *table =
        document_table(document, (const char *[]){"Host", ">cores", ">CPU", ">I/O wait", ">read",
                                                  ">written", NULL});
    for (size_t host = 0; host < summary->header->n_watched_hosts; host++) {
        table_cell(table, "%s", summary->header->watched_hosts[host]);
        table_count(table, summary->hosts[host].latest.cores);
        for (enum host_measure measure = 0; measure < HOST_MEASURES; measure++) {
            double total = total_of(summary, host, measure);
            if (!(total < 0x1p63))
                table_cell(table, "unknown");
            else if (measure < HOST_READS)
                table_cell(table, "%.0f%%", 100 * total);
            else
                table_cell(table, "%s", text_bytes((uint64_t)total).text);
        }
    }
    document->shown_in = IN_PAGE;
    document_note(document, "These are of the whole machine, with whatever else runs on it.");
    document->shown_in = IN_BOTH;
    for (size_t host = 0; host < summary->header->n_watched_hosts; host++)
        add_host_charts(report, host);
}
