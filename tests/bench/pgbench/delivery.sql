\set home random(1, :warehouses)
SELECT baseline.delivery(:home);
