"""Chat models that follow a script, for trying an agent without a key. Each module here needs only its framework."""

from bethink.adapters.scripted.endpoint import ScriptedEndpoint
from bethink.adapters.scripted.script import CutOff, Request, call

__all__ = ["CutOff", "Request", "ScriptedEndpoint", "call"]
