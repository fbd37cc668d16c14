#include "agent/workloads/tpcc/transactions/profile.h"

const struct profile *const profiles[TRANSACTION_TYPES] = {
    [TRANSACTION_NEW_ORDER] = &new_order_profile,       [TRANSACTION_PAYMENT] = &payment_profile,
    [TRANSACTION_ORDER_STATUS] = &order_status_profile, [TRANSACTION_DELIVERY] = &delivery_profile,
    [TRANSACTION_STOCK_LEVEL] = &stock_level_profile,
};

const struct profile *profile_of(size_t type, bool sharded)
{
    return sharded && profiles[type]->sharded ? profiles[type]->sharded : profiles[type];
}
