"""A module for each system. Each has a `Store(folder, embed)` of one person's messages, with these methods:

- `fill(turns)` stores many turns by the system's quickest route, and returns when they can be searched.
- `save(turn)` stores one turn in one call, as an application would.
- `search(question)` answers a question of the data. A peer gives its ten best messages' ids, or `limit` of them.
- `close()`
"""

NAMES = {"bethink": "Bethink", "mem0": "mem0", "langgraph": "LangGraph", "lancedb": "LanceDB"}

REQUIREMENTS = {
    "mem0": ["mem0ai==2.2.1", "qdrant-client==1.21.0", "fastembed==0.10.1", "spacy==3.8.21", "pip"],
    "langgraph": [
        "langgraph-checkpoint-sqlite==3.2.0",
        "langgraph-checkpoint==4.4.2",
        "sqlite-vec==0.1.9",
        "pysqlite3==0.6.2",
    ],
    "lancedb": ["lancedb==0.42.1", "pyarrow==27.0.0"],
}
"""Of each peer. mem0 fetches spaCy's model with pip."""

WIDTH = 384
PERSON = "someone"


def messages(turns):
    return [message for turn in turns for message in turn["messages"]]
