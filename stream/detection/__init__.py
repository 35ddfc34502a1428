"""The live detector: state machines that turn intervals of counts into episodes.

Nothing here reads a database or a clock, so a replay and the service run the same steps.
"""
