"""Files in chunks, the kinds of swap and the way back from each, shadows, and archived models."""

import time

import sqlalchemy as sql
from alembic import op

revision = "0002"
down_revision = "0001"
_CHUNK_BYTES = 2**20
_ACTIVATION = "1"


def upgrade() -> None:
    chunks = op.create_table(
        "model_chunks",
        sql.Column(
            "sha256", sql.String(64), sql.ForeignKey("model_files.sha256"), primary_key=True
        ),
        sql.Column("number", sql.Integer, primary_key=True),
        sql.Column("content", sql.LargeBinary, nullable=False),
    )
    for sha256, content in op.get_bind().exec_driver_sql("SELECT sha256, content FROM model_files"):
        rows = [
            {"sha256": sha256, "number": number, "content": content[start : start + _CHUNK_BYTES]}
            for number, start in enumerate(range(0, len(content), _CHUNK_BYTES))
        ]
        op.bulk_insert(chunks, rows)
    op.drop_column("model_files", "content")

    now = str(time.time())
    op.add_column(
        "models", sql.Column("added_at_s", sql.Double, nullable=False, server_default=now)
    )
    op.add_column(
        "models", sql.Column("archived", sql.Boolean, nullable=False, server_default=sql.false())
    )

    op.add_column(
        "activations", sql.Column("kind", sql.Integer, nullable=False, server_default=_ACTIVATION)
    )
    op.add_column("activations", sql.Column("reason", sql.Text, nullable=False, server_default=""))
    # The activation that a rollback from this one returns to.
    op.add_column("activations", sql.Column("back_to", sql.Integer))
    op.execute(
        """
        UPDATE activations SET back_to = (
            SELECT max(earlier.id) FROM activations earlier
            JOIN models theirs ON theirs.id = earlier.model
            JOIN models ours ON ours.game = theirs.game
            WHERE ours.id = activations.model AND earlier.id < activations.id
                AND earlier.model <> activations.model
        )
        """
    )
    op.create_table(
        "shadows",
        sql.Column("game", sql.String(60), primary_key=True),
        sql.Column("shadow", sql.LargeBinary, nullable=False),
    )
