"""How readily a departure from normal becomes an incident."""

from tapshift.settings.section import Section


class DetectionSettings(Section):
    pass
