\set home random(1, :warehouses)
\set area random(1, 10)
SELECT baseline.new_order(:home, :area);
