"""The audit trail. Beside each event are the columns that it can be found by, in lower case."""

import sqlalchemy as sql
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "audit_events",
        sql.Column("id", sql.String(24), primary_key=True),
        sql.Column("user_name", sql.Text, nullable=False),
        sql.Column("method", sql.Text, nullable=False),
        sql.Column("exercise", sql.Text, nullable=False),
        sql.Column("details", sql.Text, nullable=False),
        sql.Column("outcome", sql.Integer, nullable=False),
        sql.Column("event", sql.LargeBinary, nullable=False),
    )
    for column in ("user_name", "exercise"):
        op.create_index(f"audit_events_by_{column}", "audit_events", [column, "id"])
