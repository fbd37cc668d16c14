// The rules that make up a verdict, and the functions with which they record their findings. Only
// this folder and the workloads use them.
#pragma once

#include "controller/verdict/verdict.h"

#define FINDING_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

// Adds a finding that passes until it is given another outcome.
struct finding *finding_add(struct verdict *verdict, enum finding_kind kind, const char *rule,
                            const char *limit, ...) FINDING_FORMAT(4);
// Appends a value to the finding's `observed` text. Several values are joined with commas.
void finding_observe(struct finding *finding, const char *format, ...) FINDING_FORMAT(2);
// Sets the finding's status and detail, unless its status is already worse. The remedy is kept only
// for a warning or a failure. If a finding never gets a detail, its `observed` text is used.
void finding_conclude(struct finding *finding, enum finding_status status, const char *remedy,
                      const char *detail, ...) FINDING_FORMAT(4);

// Whether the run was complete: no early stop, lost agent, outage, stall, failure or lost commit.
void rules_judge_run(struct verdict *verdict, const struct summary *summary);
// Whether transactions failed, got no answer or were left unfinished, beyond what was allowed.
void rules_judge_outcomes(struct verdict *verdict, const struct summary *summary);
// Judges whether a slow or lossy network at some client hosts distorted the run's figures.
void rules_judge_network(struct verdict *verdict, const struct summary *summary);
// Whether the database kept up with a rate, and the agents could generate it.
void rules_judge_rate(struct verdict *verdict, const struct summary *summary);
// Judges whether throughput stayed steady, rather than rising or falling during the measured
// interval.
void rules_judge_steadiness(struct verdict *verdict, const struct summary *summary);
// Whether the clients themselves distorted the figures, by lack of CPU, pauses or clock errors.
void rules_judge_clients(struct verdict *verdict, const struct summary *summary);
// Whether an agent failed `client_load` for want of CPU, rather than for a pause while idle.
bool rules_clients_ran_out(const struct summary *summary);
// If agents stopped because the controller's process had been suspended, this fails the finding and
// names that as the cause.
void rules_blame_controller(struct finding *finding, const struct summary *summary);
// Whether the replicas served the reads that were meant for them.
void rules_judge_replica_service(struct verdict *verdict, const struct summary *summary);
// Whether a pooler stood between the clients and the database.
void rules_judge_pooler(struct verdict *verdict, const struct summary *summary);
// Judges whether every event, which is a command or SQL scheduled during the run, ran to its end.
void rules_judge_events(struct verdict *verdict, const struct summary *summary);
