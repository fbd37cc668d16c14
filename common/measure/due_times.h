// One entry of a DueTimes in run.proto: so many transactions that ended alike.
#pragma once

enum due_field {
    DUE_TYPE_AND_FATE, // type * DUE_FATES + fate
    DUE_COUNT,
    DUE_ENDED_US, // within the second
    DUE_AGE_US,   // then
    DUE_FIELDS,
};

enum due_fate {
    DUE_COMPLETED,
    DUE_FAILED,
    DUE_UNANSWERED, // its commit was, when a connection broke
    DUE_NEVER_BEGUN,
    DUE_ABANDONED,
    DUE_FATES,
};
