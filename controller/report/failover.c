#include "controller/report/failover.h"

#include "common/base/clock.h"
#include "controller/figures/figure_table.h"
#include "controller/figures/moves.h"
#include "controller/journal/result_values.h"
#include "controller/verdict/lost_commits.h"
#include "controller/workloads/workloads.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOVES_IN_VIEW = 10,
    BRIEF_MOVES = 2,
};

// The value that a durability setting had on the previous server. NULL if it is the same or
// unknown.
static const char *earlier_value(const Pb__ServerInfo *origin, const Pb__Setting *setting)
{
    for (size_t i = 0; i < origin->n_durability; i++)
        if (strcmp(origin->durability[i]->name, setting->name) == 0 &&
            strcmp(origin->durability[i]->value, setting->value) != 0)
            return origin->durability[i]->value;
    return NULL;
}

static const char *visible(const char *value)
{
    return value[0] ? value : "''";
}

static const char *describe_durability(const Pb__ServerInfo *origin, const Pb__ServerInfo *server,
                                       struct arena *arena)
{
    if (server->n_durability == 0)
        return " Its durability settings could not be read.";
    struct text list = {0};
    for (size_t i = 0; i < server->n_durability; i++) {
        const Pb__Setting *setting = server->durability[i];
        const char *earlier = earlier_value(origin, setting);
        if (earlier)
            text_add(&list, "%s%s = %s (was %s)", list.length ? ", " : "", setting->name,
                     visible(setting->value), visible(earlier));
    }
    const char *sentence =
        list.length ? arena_format(arena, " Durability differs there: %s.", list.bytes) : "";
    free(list.bytes);
    return sentence;
}

static const char *describe_move(const struct summary *summary, size_t index, struct arena *arena)
{
    const Pb__Header *header = summary->header;
    const Pb__ServerMoved *move = summary->moves[index];
    const Pb__ServerInfo *origin = move_origin(summary, index);
    const char *who = "the run";
    if (move_is_of_replica(header, move))
        who = arena_format(arena, "replica %zu", move->endpoint - header->n_servers + 1);
    else if (header->n_servers > 1)
        who = arena_format(arena, "endpoint %u", move->endpoint + 1);
    return arena_format(arena, "By %.1f s %s had moved to the server %s, from %s.%s",
                        clock_seconds(move->at_ns), who, server_name(move->server, arena),
                        server_name(origin, arena),
                        describe_durability(origin, move->server, arena));
}

// After an outage or a change of server, says for each group that writes how many commits were
// lost, or that the number is unknown.
static void add_lost_commits(struct document *document, const struct summary *summary,
                             bool is_brief)
{
    struct arena *arena = &document->arena;
    for (size_t i = 0; i < summary->group_count && failover_happened(summary); i++) {
        const struct summary *group = summary->groups[i];
        struct lost_commits lost = lost_commits_of(group, workload_rules_of(group));
        // In the brief summary, a loss that was not allowed has been reported as a failure.
        if ((is_brief && lost.is_known && lost.count > 0 && !lost.is_allowed) ||
            (!lost.is_known && (group->workload->read_only || group->workload->simulated)))
            continue;
        const char *sentence = arena_format(
            arena, "Lost commits%s%s: %s.", summary->group_count > 1 ? " of " : "",
            summary->group_count > 1 ? summary->catalog->groups[i]->key : "",
            lost.is_known ? lost_commits_describe(&lost, arena)
                          : "unknown, because the commits were not reconciled with the database");
        if (is_brief)
            document_item(document, "%s", sentence);
        else
            document_paragraph(document, "%s", sentence);
    }
}

void failover_add_to_report(struct document *document, const struct summary *summary)
{
    for (size_t i = 0; i < summary->move_count && i < MOVES_IN_VIEW; i++)
        document_paragraph(document, "%s", describe_move(summary, i, &document->arena));
    if (summary->move_count > MOVES_IN_VIEW)
        document_note(document, "result.json lists all %zu moves.", summary->move_count);
    add_lost_commits(document, summary, false);
}

void failover_add_briefly(struct document *document, const struct summary *summary)
{
    add_lost_commits(document, summary, true);
    for (size_t i = 0; i < summary->move_count && i < BRIEF_MOVES; i++)
        document_item(document, "%s", describe_move(summary, i, &document->arena));
    if (summary->move_count > BRIEF_MOVES)
        document_item(document, "result.json lists all %zu moves.", summary->move_count);
}

void failover_describe_recovery(const struct summary *summary, struct text *text)
{
    const struct outages *outages = &summary->outages;
    if (outages->count == 0)
        return;
    const struct outage *longest = outages->merged;
    for (const struct outage *outage = longest; outage < outages->merged + outages->count; outage++)
        if (outage->end_ns - outage->start_ns > longest->end_ns - longest->start_ns)
            longest = outage;
    if (outages->count > 1)
        text_add(text, " The longest outage took %.2f s%s and began",
                 clock_seconds(longest->end_ns - longest->start_ns),
                 longest->over ? "" : " or more");
    else
        text_add(text, " The outage began");
    text_add(text, " %.1f s into the run", clock_seconds(longest->start_ns));
    if (longest->recovered)
        text_add(text, ", and throughput was back %.2f s later.",
                 clock_seconds(longest->recovered_ns - longest->start_ns));
    else
        text_add(text, ", and throughput was not seen to recover.");
}

bool failover_happened(const struct summary *summary)
{
    return failures_find(summary).count > 0;
}

static void add_lost_commits_tile(struct document *document, const struct lost_commits *lost)
{
    const char *work = lost_commits_work_text(lost, &document->arena);
    if (!lost->is_known)
        document_tile(document, "Lost commits", "unknown", "the commits were not reconciled");
    else if (lost->count == 0)
        document_tile(document, "Lost commits", lost_commits_count_text(lost).text, "%s",
                      lost->count_is_lower_bound ? "none found, but some may be hidden"
                                                 : "the database has all that it acknowledged");
    else
        document_tile(document, "Lost commits",
                      arena_format(&document->arena, "%s%s", lost->count_is_lower_bound ? "≥" : "",
                                   text_count(lost->count).text),
                      "%s", work ? work : "acknowledged, and then missing");
}

void failover_add_to_head(struct document *document, const struct summary *summary)
{
    const struct workload_rules *workload = workload_rules_of(summary);
    struct figure_value outage = row_value(&longest_outage_row, summary->measured);
    struct lost_commits lost = lost_commits_of(summary, workload);
    size_t outages = summary->outages.count, moves = 0;
    for (size_t i = 0; i < summary->move_count; i++)
        moves += !move_is_of_replica(summary->header, summary->moves[i]);
    document_tile(document, longest_outage_row.title, value_cell(IN_MICROSECONDS, outage).text,
                  "%s",
                  outages > 1 ? arena_format(&document->arena, "of %zu outages", outages)
                              : "in which the database served no write");
    if (workload->count_lost_commits)
        add_lost_commits_tile(document, &lost);
    document_banner(document, lost.count > 0 ? TONE_CAUTION : TONE_NEUTRAL,
                    moves ? "Failover:" : "Outage:", "%sthe longest outage was %s.%s",
                    moves ? "the run moved to another server, and " : "",
                    value_text(IN_MICROSECONDS, outage).text,
                    lost.is_known ? arena_format(&document->arena, " Lost commits: %s.",
                                                 lost_commits_describe(&lost, &document->arena))
                                  : "");
}

static void put_server(json_t *object, const Pb__ServerInfo *server)
{
    const Pb__ServerIdentity *identity = server->identity;
    put_text(object, "address", server->address);
    put_text(object, "own_address", identity && identity->address[0] ? identity->address : NULL);
    put_text(object, "cluster_name",
             identity && identity->cluster_name[0] ? identity->cluster_name : NULL);
    put_text(object, "version", server->version);
}

static void put_move(json_t *object, const struct summary *summary, size_t index)
{
    const Pb__ServerMoved *move = summary->moves[index];
    const Pb__ServerInfo *origin = move_origin(summary, index);
    put_number(object, "seen_at_s", clock_seconds(move->at_ns));
    put_count(object, "endpoint", move->endpoint + 1);
    put_flag(object, "replica", move_is_of_replica(summary->header, move));
    put_server(put_object(object, "from"), origin);
    put_server(put_object(object, "to"), move->server);
    json_t *changes = move->server->n_durability ? json_object() : NULL;
    for (size_t i = 0; i < move->server->n_durability; i++) {
        const Pb__Setting *setting = move->server->durability[i];
        const char *earlier = earlier_value(origin, setting);
        if (earlier)
            put_value(changes, setting->name,
                      json_pack("{ssss}", "from", earlier, "to", setting->value));
    }
    put_value(object, "durability_changes", changes);
}

void failover_add_to_result(json_t *root, const struct summary *summary)
{
    json_t *moves = put_array(root, "moves");
    for (size_t i = 0; i < summary->move_count; i++)
        put_move(append_object(moves), summary, i);
    struct lost_commits lost = lost_commits_of(summary, workload_rules_of(summary));
    if (!lost.is_known) {
        put_value(root, "lost_commits", NULL);
        return;
    }
    json_t *object = put_object(root, "lost_commits");
    put_count(object, "count", lost.count);
    put_flag(object, "count_is_lower_bound", lost.count_is_lower_bound);
    put_count(object, "estimate", lost.estimate);
    put_number(object, "perhaps_hidden", isfinite(lost.hidden) ? lost.hidden : NAN);
    put_number(object, "work_s", lost.work_s);
    put_flag(object, "work_is_lower_bound", lost.work_is_lower_bound);
    put_number(object, "tps_before", lost.tps_before);
}
