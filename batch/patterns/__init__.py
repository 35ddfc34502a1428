"""Orders of demand that hold in one period and break in the other.

After "Understanding the Impacts of the COVID-19 Pandemic on Public Transportation Travel Patterns
in the City of Lisbon", section 4.3.
"""

from tapshift.batch.patterns.findings import Findings
from tapshift.batch.patterns.published import find_all_patterns
from tapshift.batch.patterns.search import find_patterns

__all__ = ["Findings", "find_all_patterns", "find_patterns"]
