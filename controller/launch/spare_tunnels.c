#include "controller/launch/spare_tunnels.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/wire/tunnel.h"

#include <string.h>

#define TUNNEL_OPEN "orderstorm:open"
#define AGENT_GONE "orderstorm:gone"

static void on_line(void *context, char *line)
{
    struct spare_tunnels *spares = context;
    if (strstr(line, TUNNEL_OPEN))
        log_info("%s: opened a new ssh tunnel", spares->host->name);
    spares->agent_is_gone |= strstr(line, AGENT_GONE) != NULL;
}

void spare_tunnels_open(struct spare_tunnels *spares)
{
    struct child *login = &spares->logins[spares->opened % MAX_SPARE_TUNNELS];
    unsigned number = spares->opened++ % SPARE_TUNNEL_PORTS;
    spares->last_opened_ns = clock_now_ns();
    child_kill(login);

    struct tunnel tunnel = spares->first;
    tunnel.host_port = (uint16_t)(tunnel.host_port + 1 + number);
    struct arena arena = {0};
    // The first port tells our agent from a process that has inherited its id.
    const char *script = arena_format(&arena,
                                      "if grep -q ':%u' /proc/%ld/cmdline && kill -%u %ld; "
                                      "then echo " TUNNEL_OPEN
                                      "; read -r line; else echo " AGENT_GONE "; fi; exit\n",
                                      spares->first.host_port, spares->agent_pid,
                                      FIRST_TUNNEL_SIGNAL + number, spares->agent_pid);
    struct error error;
    if (child_open(login, launcher_command(spares->launcher, spares->host, tunnel, &arena),
                   &error)) {
        child_feed(login, script, strlen(script));
        child_pump(login, on_line, spares); // an empty pipe takes it whole
        child_feed(login, NULL, 0);
    } else {
        log_warning("%s: cannot open a new ssh tunnel: %s", spares->host->name, error.message);
    }
    arena_clear(&arena);
}

void spare_tunnels_serve(struct spare_tunnels *spares)
{
    for (size_t i = 0; i < MAX_SPARE_TUNNELS; i++) {
        struct short_text ending;
        if (spares->logins[i].pid && !child_reap(&spares->logins[i], on_line, spares, &ending))
            child_pump(&spares->logins[i], on_line, spares);
    }
}

void spare_tunnels_close(struct spare_tunnels *spares)
{
    for (size_t i = 0; i < MAX_SPARE_TUNNELS; i++)
        child_kill(&spares->logins[i]);
}
