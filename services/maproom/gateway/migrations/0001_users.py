"""Users, each with the hash of one token."""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "users",
        sql.Column("token_sha256", sql.String(64), primary_key=True),
        sql.Column("user", sql.LargeBinary, nullable=False),
    )
