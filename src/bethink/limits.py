"""The largest input that each call accepts. Lengths are in characters."""

NAME = 256
"""A project, scope, conversation, source or speaker."""

SUBJECT = 1_024
"""A person's id, in bytes of UTF-8."""

KEY = 1_024
"""An idempotency key."""

TURN_MESSAGES = 1_000
TURN_CHARACTERS = 4_000_000
"""All the text of one turn: a long book."""

BATCH_TURNS = 100_000
BATCH_CHARACTERS = 100_000_000
"""One call of `observe_many`, which is one transaction. Also the texts that a context is to replace."""

METADATA_CHARACTERS = 16_384
"""A turn's `metadata` or a `where` filter, as JSON."""
METADATA_DEPTH = 8

QUESTION_CHARACTERS = TURN_CHARACTERS
QUESTION_READ = 1_000
"""How much of a longer question or request is read: its two ends. The default embedder takes no more."""

RECENT_MESSAGES = 10_000
RECALL_CHARACTERS = 1_000_000
SEARCH_RESULTS = 1_000
PAGE = 1_000

FACT_PART = 256
"""A fact's subject, object or detail."""
STATEMENT = 2_000
"""A fact's own wording or quote, or a note on a fact."""
FACTS_PER_TURN = 500
FACTS_READ = 50_000
"""How much of a message may give facts. What is longer was pasted."""
MODEL_READ = 12_000
"""How much of a turn a model extractor is shown."""

TRANSCRIPT_MESSAGES = 50_000
ANSWER_READ = 32_000
"""How much of a run's answer a judge or guard is shown."""
PROCEDURE_STEPS = 500
PROCEDURE_MATCHES = 50

BODY = 2**20
"""Bytes in a request to a server."""
LARGE_BODY = 96 * 2**20
"""The same, for the calls that take turns, transcripts, sessions or an export."""
BODY_VALUES = 2_000_000
"""Values in a request's JSON."""

SESSION_ID = 10_000
SESSION_BYTES = 64 * 2**20

ERASED_TURNS = 100_000
"""Ids in one call of `erase`."""
IMPORT_ROWS = 500_000
"""In one section of an export."""
IMPORT_CHARACTERS = 250_000_000
"""All of an export, as JSON."""

DOCUMENT_BYTES = 64 * 2**20
"""One file for `ingest`."""
RECORD_CHARACTERS = 64_000_000
"""One conversation, message or memory in a file for `import_files`, as JSON. The file may be of any size."""
RECORD_TOKENS = 4_000_000
"""The keys, values and brackets in it."""
RECORD_DEPTH = 100
