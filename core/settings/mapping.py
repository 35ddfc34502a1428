"""How an operator's own fields map to a record's."""

from tapshift.settings.section import Section


class MappingSettings(Section):
    pass
