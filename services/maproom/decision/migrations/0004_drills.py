"""Drills, and each student's attempt at one."""

import sqlalchemy as sql
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "drills",
        sql.Column("id", sql.String(32), primary_key=True),
        sql.Column("class_name", sql.Text, nullable=False, index=True),
        sql.Column("body", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "drill_attempts",
        sql.Column("id", sql.String(64), primary_key=True),
        sql.Column("drill", sql.String(32), nullable=False, index=True),
        sql.Column("answer", sql.LargeBinary),
        sql.Column("answered_at_s", sql.Double, nullable=False),
        sql.Column("body", sql.LargeBinary, nullable=False),
    )
