"""What is accepted, and how long it is kept."""

from tapshift.settings.section import Section


class IntakeSettings(Section):
    pass
