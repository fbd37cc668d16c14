INSERT INTO visits VALUES ('x');
