agent_sources += files(
  'attempt.c',
  'delivery.c',
  'exchange.c',
  'fields.c',
  'new_order.c',
  'order_status.c',
  'payment.c',
  'procedures.c',
  'sharding.c',
  'stock_level.c',
  'transaction.c',
)
agent_sources += embed.process(
  'chosen_customer.sql',
  'delivery.sql',
  'new_order.sql',
  'order_status.sql',
  'payment.sql',
  'procedures.sql',
  'sharding.sql',
  'stock_level.sql',
)
