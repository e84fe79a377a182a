"""Scenarios, exercises and their entries."""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "scenarios",
        sql.Column("hash", sql.String(64), primary_key=True),
        sql.Column("document", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "scenario_names",
        sql.Column("name", sql.String(60), primary_key=True),
        sql.Column("hash", sql.String(64), sql.ForeignKey("scenarios.hash"), nullable=False),
        sql.Column("briefing", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "exercises",
        sql.Column("id", sql.String(32), primary_key=True),
        sql.Column("started_at_s", sql.Double, nullable=False, index=True),
        sql.Column("summary", sql.LargeBinary, nullable=False),
        sql.Column("running", sql.Boolean, nullable=False),
        sql.Column("length", sql.Integer, nullable=False),
        sql.Column("head", sql.String(64), nullable=False),
    )
    op.create_table(
        "entries",
        sql.Column("exercise", sql.String(32), sql.ForeignKey("exercises.id"), primary_key=True),
        sql.Column("number", sql.Integer, primary_key=True),
        sql.Column("body", sql.LargeBinary, nullable=False),
        sql.Column("hash", sql.String(64), nullable=False),
    )
