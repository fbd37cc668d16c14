#include "common/measure/replica_lags.h"

#include "common/base/message.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <sys/param.h>

#define MOST_COMMITS_PER_SAMPLE (UINT64_C(1) << 40)

void replica_lags_add(struct replica_lags *lags, const Pb__ReplicaLag *sample)
{
    if (lags->count == lags->capacity) {
        lags->capacity = 2 * lags->capacity + 64;
        lags->samples = memory_resize(lags->samples, lags->capacity, sizeof *lags->samples);
    }
    Pb__ReplicaLag *copy = &lags->samples[lags->count++];
    *copy = *sample;
    copy->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pb__replica_lag__descriptor);
}

void replica_lags_note(struct replica_lags *lags, uint32_t replica, uint64_t oldest_unseen_us,
                       const char *problem)
{
    lags->oldest_unseen_us[replica] = MAX(lags->oldest_unseen_us[replica], oldest_unseen_us);
    if (problem[0] && !lags->problems[replica])
        lags->problems[replica] = text_format("%s", problem);
}

void replica_lags_note_server(struct replica_lags *lags, uint32_t replica, int64_t started_unix_us)
{
    int64_t *known = &lags->servers[replica];
    lags->has_several_servers[replica] |= started_unix_us && *known && *known != started_unix_us;
    *known = MAX(*known, started_unix_us);
}

void replica_lags_reset(struct replica_lags *lags)
{
    free(lags->samples);
    for (size_t replica = 0; replica < MAX_ENDPOINTS; replica++)
        free(lags->problems[replica]);
    *lags = (struct replica_lags){0};
}

void replica_lags_to_message(const struct replica_lags *lags, Pb__Interval *message,
                             struct arena *arena)
{
    Pb__ReplicaLag *samples = arena_new(arena, lags->count, sizeof *samples);
    message->n_replica_lags = lags->count;
    message->replica_lags = arena_new(arena, lags->count, sizeof(Pb__ReplicaLag *));
    for (size_t i = 0; i < lags->count; i++) {
        samples[i] = lags->samples[i];
        message->replica_lags[i] = &samples[i];
    }
    message->replica_states = arena_new(arena, MAX_ENDPOINTS, sizeof(Pb__ReplicaState *));
    for (uint32_t replica = 0; replica < MAX_ENDPOINTS; replica++) {
        if (lags->oldest_unseen_us[replica] == 0 && !lags->problems[replica] &&
            !lags->servers[replica] && !lags->flaws[replica])
            continue;
        Pb__ReplicaState *state = message_new(arena, &pb__replica_state__descriptor);
        state->replica = replica;
        state->oldest_unseen_us = lags->oldest_unseen_us[replica];
        state->server_started_unix_us = lags->servers[replica];
        state->has_several_servers = lags->has_several_servers[replica];
        state->flaw = lags->flaws[replica];
        if (lags->problems[replica])
            state->problem = arena_text(arena, lags->problems[replica]);
        message->replica_states[message->n_replica_states++] = state;
    }
}

bool replica_lags_are_valid(const Pb__Interval *message)
{
    uint64_t end_us = (message->second + UINT64_C(1)) * 1000000;
    for (size_t i = 0; i < message->n_replica_lags; i++) {
        const Pb__ReplicaLag *sample = message->replica_lags[i];
        if (sample->replica >= MAX_ENDPOINTS || sample->committed_at_us >= end_us ||
            sample->lag_us > end_us || sample->commits == 0 ||
            sample->commits > MOST_COMMITS_PER_SAMPLE)
            return false;
    }
    for (size_t i = 0; i < message->n_replica_states; i++) {
        if (message->replica_states[i]->replica >= MAX_ENDPOINTS)
            return false;
    }
    return true;
}

void replica_lags_add_message(struct replica_lags *to, const Pb__Interval *message)
{
    for (size_t i = 0; i < message->n_replica_lags; i++)
        replica_lags_add(to, message->replica_lags[i]);
    for (size_t i = 0; i < message->n_replica_states; i++) {
        const Pb__ReplicaState *state = message->replica_states[i];
        replica_lags_note(to, state->replica, state->oldest_unseen_us, state->problem);
        replica_lags_note_server(to, state->replica, state->server_started_unix_us);
        to->has_several_servers[state->replica] |= state->has_several_servers;
        to->flaws[state->replica] = MAX(to->flaws[state->replica], state->flaw);
    }
}
