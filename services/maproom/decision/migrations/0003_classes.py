"""The exercises of a class can be found by its name."""

import sqlalchemy as sql
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("exercises", sql.Column("class_name", sql.Text))
    op.create_index("exercises_by_class", "exercises", ["class_name"])
