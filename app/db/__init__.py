"""The database: its engine, blobs, room and backups."""
