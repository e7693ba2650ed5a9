"""The store's format. Any change needs a new version and a migration from the last."""

APPLICATION_ID = 0x53_50_41_52  # "SPAR"
FORMAT_VERSION = 2

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

-- Data files and prompts written elsewhere, each once, compressed with zlib.
CREATE TABLE IF NOT EXISTS texts (digest TEXT PRIMARY KEY, body BLOB NOT NULL);

-- What a solver sees: a Problem as JSON, with digests in place of its files and long texts.
CREATE TABLE problems (key TEXT PRIMARY KEY, body TEXT NOT NULL);

-- A problem's place in a suite, with its Label and Truth as JSON. One problem may stand in
-- several places. When another problem takes its place, it stays, marked as superseded.
-- While a solver that could read this file has yet to answer, the truth's values are withheld.
CREATE TABLE questions (
    place TEXT NOT NULL,
    problem TEXT NOT NULL REFERENCES problems,
    label TEXT NOT NULL,
    truth TEXT NOT NULL,
    superseded INTEGER NOT NULL DEFAULT 0,
    withheld INTEGER NOT NULL DEFAULT 0,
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
-- speed, concurrency, repeats, max_cost, price, batch and same_model, where they
-- apply. Times are ISO 8601, in UTC.
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,
    version TEXT NOT NULL,
    details TEXT NOT NULL
);

-- How an attempt ended: an Outcome, and counts from its steps. An unscored one is replaced when it
-- ends again. `answer` is JSON, with null for a number that is not finite. `revision` is that of
-- our prompts and loop. Scores are not stored: they follow from the answer and the truth.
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
    cause TEXT NOT NULL,
    revision INTEGER NOT NULL,
    slips INTEGER NOT NULL,
    resumed INTEGER NOT NULL,
    cells_raised INTEGER NOT NULL,
    cells_timed_out INTEGER NOT NULL,
    traceback TEXT NOT NULL,
    server TEXT NOT NULL,
    isolation TEXT NOT NULL,
    speed REAL,
    PRIMARY KEY (solver, problem, repeat)
);

-- Each step of each attempt, written as it ends and never changed: JSON, compressed with zlib.
-- An attempt's transcript runs from its last step of the kind 'prompt'.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    solver TEXT NOT NULL REFERENCES solvers,
    problem TEXT NOT NULL REFERENCES problems,
    repeat INTEGER NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    kind TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX steps_by_attempt ON steps (solver, problem, repeat, kind, run);

-- Every request that may have been billed, whether or not its attempt ended. A row is written
-- before its request is sent, and removed only if the server refused that. NULL means unknown.
-- A cost that is unknown, or that came from --price, follows the next --price.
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
    finished TEXT NOT NULL,
    price_given INTEGER NOT NULL,
    server TEXT NOT NULL
);
CREATE INDEX requests_by_attempt ON requests (solver, problem, repeat);

-- A row is written before its batch is submitted, and `id` when the provider has named it.
-- `items` is a JSON list of [the request's name in the batch, problem, repeat].
CREATE TABLE batches (
    tag TEXT PRIMARY KEY,
    solver TEXT NOT NULL REFERENCES solvers,
    items TEXT NOT NULL,
    created TEXT NOT NULL,
    id TEXT,
    collected INTEGER NOT NULL DEFAULT 0
);

-- Attempts that `store forget` removed, so that they run again.
CREATE TABLE forgotten (
    solver TEXT NOT NULL REFERENCES solvers,
    problem TEXT NOT NULL REFERENCES problems,
    repeat INTEGER NOT NULL,
    status TEXT NOT NULL,
    forgotten TEXT NOT NULL
);
"""
