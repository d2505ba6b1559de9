-- Format 1. Times are milliseconds since 1970.

-- One row for each issue that towpath has taken up.
CREATE TABLE issues (
    id TEXT PRIMARY KEY,
    -- Whoever took the issue last. Nobody else may write the row.
    custodian TEXT NOT NULL,
    phase TEXT NOT NULL,
    -- Whether a claim, an event or an action is not yet dealt with.
    unfinished INTEGER NOT NULL,
    -- True for a demand, which no tracker holds.
    untracked INTEGER NOT NULL,
    title TEXT NOT NULL,
    -- What is happening now, or why it stopped.
    step TEXT NOT NULL,
    claimed_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    -- The engine's record, as JSON.
    record TEXT NOT NULL,
    -- The workflow's own.
    state BLOB NOT NULL
);
CREATE INDEX issues_by_phase ON issues (phase, updated_at);
CREATE INDEX issues_unfinished ON issues (claimed_at) WHERE unfinished;
CREATE INDEX issues_untracked ON issues (phase) WHERE untracked;

-- Each issue's text as last read, as JSON.
CREATE TABLE copies (
    id TEXT PRIMARY KEY,
    issue TEXT NOT NULL
);

-- Every start of an agent. The row is written first, so a round with no ending was cut short.
CREATE TABLE rounds (
    number INTEGER PRIMARY KEY,
    issue TEXT NOT NULL,
    runner TEXT NOT NULL,
    model TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    ending TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cost_usd REAL,
    -- True for one that another machine ran, and told of with the claim.
    elsewhere INTEGER NOT NULL DEFAULT FALSE
);
CREATE INDEX rounds_by_issue ON rounds (issue);

-- What happened, in words.
CREATE TABLE journal (
    number INTEGER PRIMARY KEY,
    issue TEXT NOT NULL,
    at INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX journal_by_issue ON journal (issue);
