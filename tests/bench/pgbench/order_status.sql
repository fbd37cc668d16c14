\set home random(1, :warehouses)
\set area random(1, 10)
SELECT * FROM baseline.order_status(:home, :area);
