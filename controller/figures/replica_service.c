#include "controller/figures/replica_service.h"

#include <sys/param.h>

static void add_service(struct replica_account *account, const Pb__ReplicaService *service)
{
    account->cancelled += service->cancelled;
    account->diverted += service->diverted;
    account->lost_connections += service->lost_connections;
    for (uint32_t slot = 0; slot < SERVICE_SLOTS; slot++) {
        if (service->down >> slot & 1)
            account->down_ns += SERVICE_SLOT_NS;
        // A busy loop may fail to sample a slot. So a slot with no bit set does not end a silence:
        // only an answer or a lost connection does.
        if ((service->served | service->down) >> slot & 1)
            account->silence_ns = 0;
        else if (service->waited >> slot & 1)
            account->silence_ns += SERVICE_SLOT_NS;
        account->longest_silence_ns = MAX(account->longest_silence_ns, account->silence_ns);
    }
}

void replica_accounts_add_second(struct replica_account *accounts, const Pb__Header *header,
                                 const Pb__Interval *interval)
{
    for (size_t i = 0; i < interval->n_replica_service; i++) {
        const Pb__ReplicaService *service = interval->replica_service[i];
        if (service->replica < header->n_replicas)
            add_service(&accounts[service->replica], service);
    }
}
