"""The `maxminus` command."""
