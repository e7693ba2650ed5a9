"""The store's format. Any change needs a new version and a migration from the last."""

APPLICATION_ID = 0x53_50_41_52  # "SPAR"
FORMAT_VERSION = 1

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

-- Long texts (CSV tables, prompts written elsewhere), each once, compressed with zlib.
CREATE TABLE texts (digest TEXT PRIMARY KEY, body BLOB NOT NULL);

-- What a solver sees: a Problem as JSON, with digests in place of its long texts.
CREATE TABLE problems (key TEXT PRIMARY KEY, body TEXT NOT NULL);

-- A problem's place in a suite, with its Label and Truth as JSON. One problem may stand in
-- several places. When another problem takes its place, it stays, marked as superseded.
CREATE TABLE questions (
    place TEXT NOT NULL,
    problem TEXT NOT NULL REFERENCES problems,
    label TEXT NOT NULL,
    truth TEXT NOT NULL,
    superseded INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (place, problem)
);
CREATE INDEX questions_by_problem ON questions (problem);

-- `settings` is JSON: all that is keyed, and nothing that is unset.
CREATE TABLE solvers (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    mode TEXT NOT NULL,
    settings TEXT NOT NULL
);

-- `details` is JSON, recorded but not keyed: base_urls (by model), sandbox (the back end), image,
-- concurrency, repeats, max_cost, price and batch, where they apply. Times are ISO 8601, in UTC.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,
    version TEXT NOT NULL,
    details TEXT NOT NULL
);

-- An unscored attempt is replaced when it is done again. `answer` is JSON, with null for an
-- element that is not finite. Scores are not stored: they follow from the answer and the truth.
CREATE TABLE attempts (
    solver TEXT NOT NULL REFERENCES solvers,
    problem TEXT NOT NULL REFERENCES problems,
    repeat INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    status TEXT NOT NULL CHECK (status IN ('answered', 'no_answer', 'too_long', 'error')),
    reason TEXT NOT NULL,
    answer TEXT,
    turns INTEGER NOT NULL,
    cells INTEGER NOT NULL,
    seconds REAL NOT NULL,
    finished TEXT NOT NULL,
    PRIMARY KEY (solver, problem, repeat)
);

-- A Transcript as JSON, compressed with zlib. Apart from `attempts`, so that reports stay quick.
CREATE TABLE transcripts (
    solver TEXT NOT NULL,
    problem TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (solver, problem, repeat)
);

-- Every request that may have been billed, whether or not its attempt ended. No row is ever
-- removed. NULL means unknown; an unknown cost is filled in once a price is known.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    solver TEXT NOT NULL REFERENCES solvers,
    problem TEXT NOT NULL REFERENCES problems,
    repeat INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    input INTEGER,
    output INTEGER,
    cache_read INTEGER,
    cache_write INTEGER,
    reasoning INTEGER,
    cost REAL,
    seconds REAL,
    batch TEXT,
    finished TEXT NOT NULL
);
CREATE INDEX requests_by_attempt ON requests (solver, problem, repeat);

-- A row is written before its batch is submitted, and `id` when the provider has named it.
-- `items` is a JSON list of [problem, repeat].
CREATE TABLE batches (
    tag TEXT PRIMARY KEY,
    solver TEXT NOT NULL REFERENCES solvers,
    items TEXT NOT NULL,
    created TEXT NOT NULL,
    id TEXT,
    collected INTEGER NOT NULL DEFAULT 0
);
"""
