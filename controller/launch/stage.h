// How far the start of one host's agent has got.
#pragma once

enum launch_stage {
    LAUNCH_UNTRIED,
    LAUNCH_LOGGING_IN,
    LAUNCH_PREPARING, // the host checks or receives the agent's files
    LAUNCH_STARTED,
};
