"""The periods that the service keeps comparing."""

from tapshift.settings.section import Section


class WatchSettings(Section):
    pass
