"""Runs both stories, and shows what the model was given."""

from environment import prepare, run

prepare("demo")
run("examples/two_stories.py")
