-- What `schedule` has run, and what it will run.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    job TEXT NOT NULL,
    started INTEGER NOT NULL,
    finished INTEGER,
    -- 'running', 'done', 'failed', 'paused' for another job, or 'stopped' with the schedule
    outcome TEXT NOT NULL DEFAULT 'running',
    pauses INTEGER NOT NULL DEFAULT 0,
    calls INTEGER NOT NULL DEFAULT 0, -- made with the crawl's key while it ran
    error TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_job ON runs (job);

CREATE TABLE scheduled_jobs (
    job TEXT PRIMARY KEY,
    trigger TEXT NOT NULL,
    due INTEGER NOT NULL -- moves on only when a run is done or has failed
) WITHOUT ROWID;
