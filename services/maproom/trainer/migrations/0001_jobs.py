"""Training jobs."""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        sql.Column("id", sql.String(32), primary_key=True),
        sql.Column("started_at_s", sql.Double, nullable=False),
        sql.Column("job", sql.LargeBinary, nullable=False),
    )
