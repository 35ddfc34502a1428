"""A consistent copy of a database that is in use."""

import uuid
from pathlib import Path

from tapshift.store.database import Database


def copy_database(database: Database, target: Path) -> None:
    """Copy one snapshot into a new file. Writers carry on meanwhile."""
    alias = f"backup_{uuid.uuid4().hex}"
    with database.unmanaged() as session:
        source = session.value("SELECT current_database()").replace('"', '""')
        literal = str(target).replace("'", "''")  # ATTACH takes no parameters.
        session.run(f"ATTACH '{literal}' AS {alias}")
        try:
            session.run(f'COPY FROM DATABASE "{source}" TO {alias}')
        finally:
            session.run(f"DETACH {alias}")
