-- The files whose import changed the store. An export's data sheet lists them.

CREATE TABLE imports (
    id INTEGER PRIMARY KEY,
    file TEXT NOT NULL,     -- its name, without folders
    format TEXT NOT NULL,   -- 'photos', 'contacts', 'hetrec', ...
    rows INTEGER NOT NULL,  -- rows read
    filters TEXT NOT NULL,  -- JSON: the dates and the sample that were asked for
    -- 1 for contacts that came without a users file: they are every uncrawled user's whole list.
    lists_all_contacts INTEGER NOT NULL,
    imported INTEGER NOT NULL
);
