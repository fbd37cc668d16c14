// The layout of one entry of a DueTimes message in run.proto. An entry stands for transactions of
// one type that ended in the same way, at the same time and age.
#pragma once

enum due_field {
    DUE_TYPE_AND_FATE, // type * DUE_FATES + fate
    DUE_COUNT,
    DUE_ENDED_US, // when they ended, counted from the start of the message's second
    DUE_AGE_US,   // their age when they ended
    DUE_FIELDS,
};

enum due_fate {
    DUE_COMPLETED,
    DUE_FAILED,
    DUE_UNANSWERED, // a connection broke while its commit was awaiting the answer
    DUE_NEVER_BEGUN,
    DUE_ABANDONED,
    DUE_FATES,
};
