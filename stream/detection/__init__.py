"""The live detector, which holds each interval against the baseline and tells of what departs.

`runner` reads the store and steps the `Detector`, whose state machines read nothing themselves. A
replay runs the same steps with another `Feed`.
"""
