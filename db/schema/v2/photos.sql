-- A photo's further fields. Unknown is NULL.

ALTER TABLE photos ADD COLUMN item_id TEXT;
ALTER TABLE photos ADD COLUMN taken INTEGER;
ALTER TABLE photos ADD COLUMN latitude REAL;
ALTER TABLE photos ADD COLUMN longitude REAL;
ALTER TABLE photos ADD COLUMN accuracy INTEGER;
ALTER TABLE photos ADD COLUMN license INTEGER;
ALTER TABLE photos ADD COLUMN views INTEGER;
ALTER TABLE photos ADD COLUMN description TEXT;
ALTER TABLE photos ADD COLUMN url TEXT;
ALTER TABLE photos ADD COLUMN media TEXT;
