"""From format 1 to format 2."""

from tapshift.store.migrations.format2.categories import add_categories
from tapshift.store.migrations.format2.detector import rename_detector_fields
from tapshift.store.migrations.format2.hindsight import add_past_incidents
from tapshift.store.migrations.format2.ledger import open_ledger
from tapshift.store.migrations.format2.offsets import add_landmarks
from tapshift.store.migrations.format2.stops import open_directory
from tapshift.store.migrations.format2.taps import trace_taps

STEPS = (
    open_ledger,
    trace_taps,
    open_directory,
    add_categories,
    add_landmarks,
    rename_detector_fields,
    add_past_incidents,
)
