// The rules behind a verdict, and how they write their findings. For this folder and the workloads.
#pragma once

#include "controller/verdict/verdict.h"

#define FINDING_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

// Adds a finding that passes until it is given another outcome.
struct finding *finding_add(struct verdict *verdict, enum finding_kind kind, const char *rule,
                            const char *limit, ...) FINDING_FORMAT(4);
// Adds to what was observed; several values are joined with commas.
void finding_observe(struct finding *finding, const char *format, ...) FINDING_FORMAT(2);
// Sets the status and its detail, unless the finding is worse already. The remedy is kept only for
// a warning or a failure. A finding left without a detail repeats what was observed.
void finding_conclude(struct finding *finding, enum finding_status status, const char *remedy,
                      const char *detail, ...) FINDING_FORMAT(4);

// Whether the run was complete: no early stop, lost agent, outage, stall, failure or lost commit.
void rules_judge_run(struct verdict *verdict, const struct summary *summary);
// Whether transactions failed, got no answer or were left unfinished, beyond what was allowed.
void rules_judge_outcomes(struct verdict *verdict, const struct summary *summary);
// Whether the network of some hosts shaped the figures.
void rules_judge_network(struct verdict *verdict, const struct summary *summary);
// Whether the database kept up with a rate, and the agents could generate it.
void rules_judge_rate(struct verdict *verdict, const struct summary *summary);
// Whether throughput kept its level.
void rules_judge_steadiness(struct verdict *verdict, const struct summary *summary);
// Whether the clients themselves distorted the figures, by lack of CPU, pauses or clock errors.
void rules_judge_clients(struct verdict *verdict, const struct summary *summary);
// Whether an agent failed `client_load` for want of CPU, rather than for a pause while idle.
bool rules_clients_ran_out(const struct summary *summary);
// If agents gave up because the controller had paused, fails the finding with that as its cause.
void rules_blame_controller(struct finding *finding, const struct summary *summary);
// Whether the replicas served the reads that were meant for them.
void rules_judge_replica_service(struct verdict *verdict, const struct summary *summary);
// Whether a pooler stood between the clients and the database.
void rules_judge_pooler(struct verdict *verdict, const struct summary *summary);
// Whether every event ran to its end.
void rules_judge_events(struct verdict *verdict, const struct summary *summary);
