"""Models and their activations."""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "model_files",
        sql.Column("sha256", sql.String(64), primary_key=True),
        sql.Column("content", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "models",
        sql.Column("id", sql.Integer, primary_key=True),
        sql.Column("name", sql.String(60), nullable=False),
        sql.Column("version", sql.Integer, nullable=False),
        sql.Column("game", sql.String(60), nullable=False),
        sql.Column("sha256", sql.String(64), sql.ForeignKey("model_files.sha256"), nullable=False),
        sql.UniqueConstraint("name", "version"),
    )
    op.create_table(
        "activations",
        sql.Column("id", sql.Integer, primary_key=True),
        sql.Column("model", sql.Integer, sql.ForeignKey("models.id"), nullable=False),
        sql.Column("user", sql.String(60), nullable=False),
        sql.Column("at_s", sql.Double, nullable=False),
    )
